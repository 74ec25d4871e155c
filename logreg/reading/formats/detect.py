"""This module recognises a file's format by its first bytes, and unpacks it if it is an archive."""

import codecs
import gzip
import io
import re
import zipfile
from enum import StrEnum
from typing import IO

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.common.notes import Listing
from logreg.reading.formats.libsvm_signature import looks_like_libsvm
from logreg.reading.formats.size_checks import check_unpacked_size

MAX_LISTED_FILES = 4


class FileType(StrEnum):
    """This is a type of file that can be read. Users see the values from Parquet onwards."""

    TEXT = "text"
    GZIP = "gz"
    ZIP = "zip"
    XLSX = "xlsx"
    XLS = "xls"
    ODS = "ods"
    PARQUET = "Parquet"
    SPSS = "SPSS"
    STATA = "Stata"
    SAS = "SAS"
    SAS_TRANSPORT = "SAS transport"
    ARFF = "ARFF"
    JSON = "JSON"
    LIBSVM = "LIBSVM"
    MATLAB = "MATLAB"


_ARCHIVES = (FileType.GZIP, FileType.ZIP)
# These patterns match the start of a file. Both .xlsx and .ods files are ZIP archives.
_SIGNATURES = {
    FileType.GZIP: rb"\x1f\x8b",
    FileType.ZIP: rb"PK\x03\x04",
    FileType.XLS: rb"\xd0\xcf\x11\xe0",
    FileType.PARQUET: rb"PAR1[\x00-\x1f]",
    FileType.SPSS: rb"\$FL[23]",
    # An older Stata file starts with its version, its byte order and a 1.
    FileType.STATA: rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    FileType.SAS: rb"\x00{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf",
    FileType.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB(RARY|V8)",  # versions 5 and 8
    # @relation may follow a byte order mark, white space and % comments.
    FileType.ARFF: rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*+)*+@relation\s",
    # The header is 124 bytes of description, the version, and a mark of the byte order.
    FileType.MATLAB: rb"(?s).{124}(\x00[\x01\x02]IM|[\x01\x02]\x00MI)",
}
# An object, an array of anything but numbers, or arrays of numbers with nothing else around them.
# A header such as "[kg],[m]" is none of these.
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[][{"]|\[[-+\d.,eE\s]++(\Z|]\s*(\Z|\[)))')
# These paths in an archive are folders, hidden files or documentation.
_NOT_A_TABLE = re.compile(
    r"/$|(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(md|pdf|names)$", re.IGNORECASE
)


def unpack_and_detect(stream: IO[bytes], limits: Limits) -> tuple[IO[bytes], FileType]:
    """Return the file and its type. For an archive, return those of the one table inside it."""
    file_type = _detect_type(stream, limits)
    if file_type not in _ARCHIVES:
        return stream, file_type
    inner = _open_gzip(stream, limits) if file_type is FileType.GZIP else _open_zip(stream)
    file_type = _detect_type(inner, limits)
    if file_type in _ARCHIVES:
        raise UserError("This is an archive within an archive. Unpack it.")
    if file_type is not FileType.TEXT:  # the other readers seek, which is slow in an archive
        inner = io.BytesIO(inner.read())
    return inner, file_type


def _detect_type(stream: IO[bytes], limits: Limits) -> FileType:
    """Return a file's type, which is text if it is of no other, and rewind the stream."""
    stream.seek(0)
    start = stream.read(MB)
    matching = (file_type for file_type, pattern in _SIGNATURES.items() if re.match(pattern, start))
    file_type = next(matching, None) or _detect_text_type(start)
    if file_type is FileType.ZIP:
        archive = zipfile.ZipFile(stream)
        check_unpacked_size(sum(member.file_size for member in archive.infolist()), limits)
        if "xl/workbook.xml" in archive.namelist():
            file_type = FileType.XLSX
        elif "content.xml" in archive.namelist():
            file_type = FileType.ODS
    stream.seek(0)
    return file_type


def _detect_text_type(start: bytes) -> FileType:
    """Return the type of a file that begins with these bytes, which match no signature."""
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if _JSON_START.match(start.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")):
        return FileType.JSON
    # These two would otherwise be read as delimited text, and give a meaningless table.
    if start.startswith(b"# Created by Octave") and b"\n# name: " in start:
        raise UserError(
            "This file is in Octave's own text format. Save it again with "
            "save('-v7', 'data.mat', 'X', 'y')."
        )
    if start.startswith(b"**COMPRESSED** **COMPRESSED**"):
        raise UserError(
            "This SAS file was written by PROC CPORT, which only SAS can read. Save it as "
            ".sas7bdat or CSV."
        )
    return FileType.LIBSVM if looks_like_libsvm(start) else FileType.TEXT


def _open_gzip(stream: IO[bytes], limits: Limits) -> IO[bytes]:
    """Return the contents of a gzip file as a stream, after checking their size."""
    inner = gzip.GzipFile(fileobj=stream, mode="rb")
    # Seeking stops at the end of the contents, so this measures them without unpacking too much.
    check_unpacked_size(inner.seek(limits.unpacked_bytes + 1), limits)
    return inner  # type: ignore[return-value]


def _open_zip(stream: IO[bytes]) -> IO[bytes]:
    """Return the one table in a ZIP archive as a stream, or raise `UserError`."""
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not _NOT_A_TABLE.search(name)]
    if not names:
        raise UserError(
            "An archive must hold one undamaged table, and this holds none. Unpack it, or save the "
            "table as CSV or .xlsx."
        )
    if len(names) > 1 or archive.testzip():
        raise UserError(
            "An archive must hold one undamaged table, and this holds {names}. Unpack it, or save "
            "the table as CSV or .xlsx.",
            names=Listing.quoted(names, MAX_LISTED_FILES),
        )
    return archive.open(names[0])
