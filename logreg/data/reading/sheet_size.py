"""A workbook measured before it is loaded: loading takes memory for every cell, empty or not."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.parsers import expat

from logreg.data.reading.grid import SPARE_ROWS, check_size
from logreg.data.reading.wording import quoted
from logreg.errors import UserError
from logreg.limits import MB, Limits

CHUNK = 64_000
DIGITS = "0123456789"


class Archive:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self.limits = limits
        self.zip = zipfile.ZipFile(io.BytesIO(data))
        self.parts = {part.filename.lower(): part for part in self.zip.infolist()}
        if "xl/workbook.xml" not in self.parts:
            raise UserError(
                "This is an archive or a document, not an .xlsx workbook. Unpack it, or save the "
                "table as .xlsx or CSV."
            )
        self._check_unpacked(sum(part.file_size for part in self.zip.infolist()))
        # Sizes are only claims until their checksums agree. Bit 0 marks an encrypted part.
        if any(part.flag_bits & 1 for part in self.zip.infolist()) or self.zip.testzip():
            raise zipfile.BadZipFile
        self.sheets = self._find_sheets()
        if not self.sheets:
            raise UserError("The workbook has no sheet with rows.")

    def check_sheet(self, sheet: str) -> Iterator[float]:
        """Refuses a sheet that reaches past the limits. Yields the fraction checked."""
        extent = _Extent(self._shared_text_lengths())
        for done in self._scan(self.sheets[sheet], extent.parser):
            try:
                check_size(extent.rows, extent.columns, self.limits, SPARE_ROWS)
            except UserError as error:
                raise UserError(
                    f"The sheet {quoted(sheet)} reaches row {extent.rows:,} and column "
                    f"{extent.columns:,}. {error}"
                ) from None
            self._check_unpacked(extent.text)
            yield done

    def count_first_cells(self, sheet: str, enough: int) -> int:
        extent = _Extent([])
        for _ in self._scan(self.sheets[sheet], extent.parser):
            if extent.filled >= enough:
                return enough
        return extent.filled

    def _check_unpacked(self, size: int) -> None:
        if size > self.limits.workbook_bytes:
            raise UserError(
                f"Unpacked, the workbook is over the limit of {self.limits.workbook_bytes / MB:,g} "
                "MB. Save the sheet as CSV, or use fewer rows."
            )

    def _find_sheets(self) -> dict[str, zipfile.ZipInfo]:
        paths = {
            link.get("Id"): posixpath.join("/xl", link.attrib["Target"].removeprefix("xl/"))
            for link in self._tree("xl/_rels/workbook.xml.rels")
            if link.get("Type", "").endswith("/worksheet")
        }
        return {
            sheet.attrib["name"]: self.parts[posixpath.normpath(paths[link])[1:].lower()]
            for sheet in self._tree("xl/workbook.xml").iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and link in paths
        }

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.zip.read(self.parts[path]))

    def _shared_text_lengths(self) -> list[int]:
        """A text that is stored once is copied into every cell that uses it."""
        lengths: list[int] = []

        def start(tag: str, _: dict[str, str]) -> None:
            if tag.rpartition(":")[2] == "si":
                lengths.append(0)

        def characters(text: str) -> None:
            if lengths:
                lengths[-1] += len(text)

        if part := self.parts.get("xl/sharedstrings.xml"):
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.CharacterDataHandler = start, characters
            for _ in self._scan(part, parser):
                pass
        return lengths

    def _scan(self, part: zipfile.ZipInfo, parser: expat.XMLParserType) -> Iterator[float]:
        with self.zip.open(part) as stream:
            while chunk := stream.read(CHUNK):
                parser.Parse(chunk)
                yield stream.tell() / part.file_size


class _Extent:
    """How far a sheet's values reach. Cells that hold only a style do not count."""

    def __init__(self, shared_lengths: list[int]) -> None:
        self.rows = self.columns = self.filled = self.text = 0
        self._row = self._column = 0
        self._shared_lengths = shared_lengths
        self._is_shared = False
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag == "c":
            self._is_shared = attributes.get("t") == "s"
            if address := attributes.get("r"):
                letters = address.rstrip(DIGITS)
                self._row, self._column = int(address[len(letters) :]), _column_number(letters)
            else:
                self._column += 1
        elif tag in ("v", "is"):
            self.filled += 1
            if self._row > self.rows:
                self.rows = self._row
            if self._column > self.columns:
                self.columns = self._column
            if self._is_shared:
                self.parser.CharacterDataHandler = self._add_shared_text
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def _add_shared_text(self, index: str) -> None:
        self.parser.CharacterDataHandler = None
        if index.isdecimal() and int(index) < len(self._shared_lengths):
            self.text += self._shared_lengths[int(index)]


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:8].upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
