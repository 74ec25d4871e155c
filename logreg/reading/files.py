"""What kind of file this is, known by its first bytes, and the cells in it."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import IO, TypeVar

from logreg.common.errors import UserError
from logreg.common.formatting import Remark, quote_excerpt, quoted
from logreg.common.limits import MB, Limits
from logreg.reading.formats import typed_tables, workbook
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.grid import FileContents, Grid, ProgressCallback, check_unpacked
from logreg.reading.formats.text import find_encoding, read_text
from logreg.reading.formats.workbook import Sheet, SheetDetails
from logreg.settings import ReadSettings

T = TypeVar("T")

FORMS = {
    "gz": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "ARFF": rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*+)*+@relation\s",
}
WORKBOOKS = {"xlsx": workbook.xlsx_sheets, "xls": workbook.xls_sheets, "ods": workbook.ods_sheets}
_NO_TABLE = re.compile(r"/$|(^|/)(\.|__MACOSX|readme|licen[cs]e)|\.(md|pdf|names)$", re.IGNORECASE)


class _Cancelled(BaseException):
    """Carries what a progress callback raised past the handler of damage."""


@contextmanager
def _damage_reported() -> Iterator[None]:
    """Each library has exceptions of its own for a damaged file, and lets many others through."""
    try:
        yield
    except _Cancelled as cancelled:
        raise cancelled.args[0] from None
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(
            "This file is damaged, or has a password. Save it again as CSV or .xlsx, without one."
        ) from error


class TableFile:
    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        if stream.seek(0, io.SEEK_END) > limits.file_bytes:
            raise UserError(
                f"The file is over the limit of {limits.file_bytes / MB:,g} MB. Use fewer rows or "
                "columns."
            )
        self.limits = limits
        with _damage_reported():
            self.stream, self.form = stream, self._form(stream)
            if self.form in ("gz", "zip"):
                self.stream = self._unpacked()
                self.form = self._form(self.stream)
                if self.form in ("gz", "zip"):
                    raise UserError("This is an archive within an archive. Unpack it.")
                if self.form != "text":  # the others jump about, which is slow in an archive
                    self.stream = io.BytesIO(self.stream.read())
            self.sheets = WORKBOOKS[self.form](self.stream) if self.form in WORKBOOKS else []

    def read(
        self,
        use: Callable[[FileContents], T],
        given: ReadSettings,
        known: Mapping[str, Sequence[str]] | None = None,
        progress: ProgressCallback = lambda _: None,
        show: workbook.Show = format_cell,
    ) -> T:
        """What `use` makes of the contents: of a workbook, the likeliest sheet that it accepts.

        `known` has the levels of the columns to look for, which may be on a sheet of any size.
        """
        names = [sheet.name for sheet in self.sheets]
        if given.sheet is not None and given.sheet not in names:
            advice = f" Set the sheet to one of {quoted(names)}." * bool(names)
            raise UserError(f"The file has no sheet {quote_excerpt(given.sheet)}.{advice}", "sheet")
        if self.form == "text":
            return use(read_text(self.stream, given, known or (), self.limits, progress))
        if not self.sheets:
            return use(self._stored(given, known or {}))
        sheets = [sheet for sheet in self.sheets if sheet.name == given.sheet]
        problems: list[str] = []
        for sheet in sheets or workbook.likeliest_first(self.sheets, _no_size if known else _size):
            try:
                with _damage_reported():
                    contents = workbook.read_sheet(sheet, show, self.limits, _cancelling(progress))
                if others := [name for name in names if name != sheet.name]:
                    note = f"Read the sheet {quote_excerpt(sheet.name)}, and not {quoted(others)}."
                    contents.notes.insert(0, " ".join([note, *problems[:1]]))
                return use(contents)
            except UserError as error:
                problems.append(
                    f"In {quote_excerpt(sheet.name)}: " * bool(names[1:]) + error.message
                )
        raise UserError(
            problems[0] + Remark(" Or choose another sheet.", "sheet") if names[1:] else problems[0]
        )

    def _stored(self, given: ReadSettings, known: Mapping[str, Sequence[str]]) -> FileContents:
        def guarded(blocks: Iterator[Grid]) -> Iterator[Grid]:
            with _damage_reported():
                yield from blocks

        with _damage_reported():
            if self.form == "Parquet":
                contents = typed_tables.read_parquet(self.stream, self.limits)
            elif self.form == "ARFF":
                encoding = given.encoding or find_encoding(self.stream)
                contents = typed_tables.read_arff(self.stream, encoding, self.limits)
            else:
                contents = typed_tables.read_labelled(
                    self.stream, self.form, given, known, self.limits
                )
        return replace(contents, blocks=guarded(contents.blocks))

    def _form(self, stream: IO[bytes]) -> str:
        stream.seek(0)
        start = stream.read(MB)
        form = next((form for form, magic in FORMS.items() if re.match(magic, start)), "text")
        if form == "zip":
            archive = zipfile.ZipFile(stream)
            check_unpacked(sum(part.file_size for part in archive.infolist()), self.limits)
            parts = archive.namelist()
            form = (
                "xlsx" if "xl/workbook.xml" in parts else "ods" if "content.xml" in parts else form
            )
        stream.seek(0)
        return form

    def _unpacked(self) -> IO[bytes]:
        if self.form == "gz":
            inner = gzip.GzipFile(fileobj=self.stream, mode="rb")
            check_unpacked(inner.seek(self.limits.unpacked_bytes + 1), self.limits)
            return inner  # type: ignore[return-value]
        archive = zipfile.ZipFile(self.stream)
        names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
        if len(names) != 1 or archive.testzip():
            raise UserError(
                f"An archive must hold one undamaged table, and this holds "
                f"{quoted(names, 4) or 'none'}. Unpack it, or save the table as CSV or .xlsx."
            )
        return archive.open(names[0])


def _size(sheet: Sheet) -> int:
    with suppress(UserError), _damage_reported():
        return len(list(islice(sheet.cells(SheetDetails()), workbook.PLENTY_OF_CELLS)))
    return 0


def _no_size(_: Sheet) -> int:
    return 0


def _cancelling(progress: ProgressCallback) -> ProgressCallback:
    def report(done: float) -> None:
        try:
            progress(done)
        except Exception as error:
            raise _Cancelled(error) from None

    return report
