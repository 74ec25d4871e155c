"""This module opens a file of any supported format, and passes its cells to the next stage."""

import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import IO, TypeVar

from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Listing, Note
from logreg.reading.formats import typed_tables
from logreg.reading.formats.arff import read_arff
from logreg.reading.formats.cell_text import CellFormatter, format_cell
from logreg.reading.formats.damage import blocks_reporting_damage, reporting_damage, shield_callback
from logreg.reading.formats.detect import FileType, unpack_and_detect
from logreg.reading.formats.excel import open_xls, open_xlsx
from logreg.reading.formats.grid import FileContents, ProgressCallback
from logreg.reading.formats.json_records import read_json
from logreg.reading.formats.libsvm import read_libsvm
from logreg.reading.formats.matlab import read_matlab
from logreg.reading.formats.ods import open_ods
from logreg.reading.formats.size_checks import check_file_size
from logreg.reading.formats.statistics_files import read_statistics_file
from logreg.reading.formats.text import TextReader
from logreg.reading.formats.workbook import Sheet, read_sheet
from logreg.reading.guess.sheets import rank_sheets
from logreg.reading.guess.text import guess_dialect, guess_encoding
from logreg.reading.guess.value_labels import ValueLabelChooser
from logreg.reading.schema import ColumnFormat, FileLayout
from logreg.settings import ReadSettings

T = TypeVar("T")

_WORKBOOK_OPENERS = {FileType.XLSX: open_xlsx, FileType.XLS: open_xls, FileType.ODS: open_ods}


class TableFile:
    """This is an open file whose type is known. `sheets` is empty unless it is a workbook."""

    def __init__(self, stream: IO[bytes], limits: Limits) -> None:
        check_file_size(stream.seek(0, io.SEEK_END), limits)
        self._limits = limits
        self.sheets: list[Sheet] = []
        with reporting_damage():
            self._stream, self._type = unpack_and_detect(stream, limits)
            if self._type in _WORKBOOK_OPENERS:
                self.sheets = _WORKBOOK_OPENERS[self._type](self._stream)

    def read(
        self,
        process: Callable[[FileContents], T],
        settings: ReadSettings,
        known_formats: Mapping[str, ColumnFormat] | None = None,
        progress: ProgressCallback = lambda _: None,
        formatter: CellFormatter = format_cell,
    ) -> T:
        """Pass the file's contents to `process`, and return its result.

        A workbook's sheets are tried from the likeliest until `process` raises no `UserError`.
        `known_formats` is given when the file should have the columns of an earlier one, and has
        the format of each by name. `formatter` writes the values of a workbook as text.
        """
        known_formats = known_formats or {}
        self._check_sheet_exists(settings.sheet)
        if self._type is FileType.TEXT:
            return process(self._read_text(settings, known_formats, progress))
        if not self.sheets:
            return process(self._read_typed_table(settings, known_formats))
        chosen = [sheet for sheet in self.sheets if sheet.name == settings.sheet]
        # Rows for a known set of columns may be on a sheet of any size.
        candidates = chosen or rank_sheets(self.sheets, compare_sizes=not known_formats)
        return self._process_first_usable_sheet(candidates, process, formatter, progress)

    def _check_sheet_exists(self, name: str | None) -> None:
        """Raise `UserError` if the user has named a sheet that the file does not have."""
        names = [sheet.name for sheet in self.sheets]
        if name is None or name in names:
            return
        if not names:
            raise UserError(
                "The file has no sheet {name}.", name=quote_excerpt(name), controls=["sheet"]
            )
        raise UserError(
            "The file has no sheet {name}. Set the sheet to one of {names}.",
            name=quote_excerpt(name),
            names=Listing.quoted(names),
            controls=["sheet"],
        )

    def _read_text(
        self, settings: ReadSettings, known_names: Collection[str], progress: ProgressCallback
    ) -> FileContents:
        """Read delimited text, guessing the encoding and the separator unless they are set."""
        encoding = settings.encoding or guess_encoding(self._stream)
        reader = TextReader(self._stream, encoding, progress)
        head = reader.read_head()
        dialect = guess_dialect(head, settings.separator, known_names)
        return FileContents(
            layout=FileLayout("text", encoding, dialect.separator),
            blocks=reader.read_blocks(head, dialect, self._limits),
            notes=_notes_on_encoding(encoding, settings),
        )

    def _read_typed_table(
        self, settings: ReadSettings, known_formats: Mapping[str, ColumnFormat]
    ) -> FileContents:
        """Read a file whose format names its columns and stores their types."""
        with reporting_damage():
            contents = self._run_typed_reader(settings, known_formats)
        return replace(contents, blocks=blocks_reporting_damage(contents.blocks))

    def _run_typed_reader(
        self, settings: ReadSettings, known_formats: Mapping[str, ColumnFormat]
    ) -> FileContents:
        """Call the reader for the file's format."""
        stream, limits = self._stream, self._limits
        match self._type:
            case FileType.PARQUET:
                return typed_tables.read_parquet(stream, limits)
            case FileType.LIBSVM:
                return read_libsvm(stream, known_formats, limits)
            case FileType.MATLAB:
                return read_matlab(stream, is_new_rows=bool(known_formats), limits=limits)
            case FileType.ARFF | FileType.JSON:
                encoding = settings.encoding or guess_encoding(stream)
                if self._type is FileType.ARFF:
                    contents = read_arff(stream, encoding, limits)
                else:
                    contents = read_json(stream, encoding, known_formats, limits)
                return replace(contents, notes=_notes_on_encoding(encoding, settings))
            case _:
                chooser = ValueLabelChooser(settings, known_formats)
                return read_statistics_file(
                    stream, self._type, settings.encoding, chooser.interpret, limits
                )

    def _process_first_usable_sheet(
        self,
        candidates: list[Sheet],
        process: Callable[[FileContents], T],
        formatter: CellFormatter,
        progress: ProgressCallback,
    ) -> T:
        """Return the result of `process` for the first sheet that causes no `UserError`.

        If every sheet causes one, raise the error of the first. A cancellation or a timeout is not
        the sheet's fault, so it ends the search at once.
        """
        has_several_sheets = len(self.sheets) > 1
        failures: list[Note] = []
        for sheet in candidates:
            try:
                with reporting_damage():
                    contents = read_sheet(sheet, formatter, self._limits, shield_callback(progress))
                others = [other.name for other in self.sheets if other.name != sheet.name]
                if others:
                    contents.notes.insert(0, _note_on_chosen_sheet(sheet.name, others, failures))
                return process(contents)
            except INTERRUPTIONS:
                raise
            except UserError as error:
                message = error.message
                if has_several_sheets:
                    message = Note(
                        "In {sheet}: {message}",
                        sheet=quote_excerpt(sheet.name),
                        message=message,
                        controls=message.controls,
                    )
                failures.append(message)
        if has_several_sheets:
            advice = Note("Or choose another sheet.", controls=["sheet"])
            raise UserError(Note.join(failures[0], advice))
        raise UserError(failures[0])


def _notes_on_encoding(encoding: str, settings: ReadSettings) -> list[Note]:
    """Return a note that names a guessed encoding, unless it is one that is seldom mistaken."""
    if settings.encoding or encoding.startswith(("utf", "ascii")):
        return []
    note = Note(
        "The encoding seems to be {encoding}. If letters or signs look wrong, set the encoding.",
        encoding=encoding,
        controls=["encoding"],
    )
    return [note]


def _note_on_chosen_sheet(name: str, other_names: list[str], failures: list[Note]) -> Note:
    """Say which sheet was read, and why the likeliest one was not, if it is among `failures`."""
    note = Note(
        "Read the sheet {name}, and not {others}.",
        name=quote_excerpt(name),
        others=Listing.quoted(other_names),
    )
    if not failures:
        return note
    # `Note.join` would add the failure's controls, which are not for the sheet that was read.
    return Note("{choice} {failure}", choice=note, failure=failures[0])
