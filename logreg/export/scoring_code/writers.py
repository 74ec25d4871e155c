"""These functions write a saved model as SQL, as a Python function or as spreadsheet formulas."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from logreg.common.errors import UserError
from logreg.common.notes import Note
from logreg.export.scoring_code.expressions import ExpressionTooLong, ExpressionWriter
from logreg.export.scoring_code.languages import PYTHON, PYTHON_HELPERS, SPREADSHEET, SQL
from logreg.export.scoring_code.predictions import write_predictions
from logreg.model.saved import SavedModel
from logreg.reading.names import make_unique_names

HEADER_ROW = 1
FORMULA_ROW = 2

# Each import is added to the exported code if that contains the key.
PYTHON_IMPORTS = {
    "math.": "import math",
    "operator.": "import operator",
    "EPOCH": "from datetime import datetime, timedelta\n\nEPOCH = datetime(1970, 1, 1)",
}
PYTHON_FUNCTION = '''def predict(row):
    """`row` maps the columns' names to their cells. None means that there is no prediction."""
    x = {{}}
{statements}
    return {result}
'''


class SpreadsheetFormulas(NamedTuple):
    """This holds a model's formulas for a spreadsheet."""

    by_column: dict[str, str]  # by the name of the output column that each one fills
    rejects_missing_codes: bool  # false if there was no room to check for codes such as -999


def describe_scoring_code(saved: SavedModel) -> Note:
    """Return a note that says what the exported code computes, and which cells it can read."""
    target = saved.model.target
    if target.family.is_binary:
        result = Note(
            "From your file's own columns, the final fit gives the probability of {event}, which "
            "Predict cuts at {threshold:.4g}.",
            event=target.event_label,
            threshold=saved.threshold,
        )
    elif target.family.has_classes:
        result = Note("From your file's own columns, the final fit gives each class's probability.")
    elif target.exposure:
        result = Note(
            "From your file's own columns, the final fit gives the expected {target} for the row's "
            "exposure “{exposure}”.",
            target=target.name,
            exposure=target.exposure,
        )
    else:
        result = Note(
            "From your file's own columns, the final fit gives the predicted {target}.",
            target=target.name,
        )
    limits = Note(
        "Gaps and new levels are treated as on Predict. Other text in a column of numbers, such as "
        "74 kg, gives no result."
    )
    return Note.join(result, limits)


def write_sql(saved: SavedModel) -> str:
    """Return the model's outputs as a list of named SQL expressions, to be put after SELECT."""
    writer = ExpressionWriter(saved, SQL, {name: _quote_sql_name(name) for name in saved.inputs})
    outputs = write_predictions(writer, plus="\n  + ")
    return ",\n".join(f"{output} AS {_quote_sql_name(name)}" for name, output in outputs.items())


def _quote_sql_name(name: str) -> str:
    """Return a column's name as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def write_python(saved: SavedModel) -> str:
    """Return the source of a module with a function `predict(row)`, which needs no packages."""
    statements = []

    def store(name: str, expression: str) -> str:
        """Add a statement that computes a column once, and return the variable that holds it."""
        statements.append(f"    x[{name!r}] = {expression}")
        return f"x[{name!r}]"

    references = {name: f"row[{name!r}]" for name in saved.inputs}
    writer = ExpressionWriter(saved, PYTHON, references, store)
    outputs = list(write_predictions(writer, plus="\n        + ").values())
    if len(outputs) > 1:
        pairs = zip(saved.model.target.classes, outputs, strict=True)
        entries = "".join(f"        {label!r}: {output},\n" for label, output in pairs)
        statements.append(f"    p = {{\n{entries}    }}")
        result = "p if math.isfinite(sum(p.values())) else None"
    else:
        statements.append(f"    p = {outputs[0]}")
        result = "p if math.isfinite(p) else None"

    function = PYTHON_FUNCTION.format(statements="\n".join(statements), result=result)
    helpers = [source for call, source in PYTHON_HELPERS.items() if call in function]
    body = "\n\n\n".join([function.rstrip(), *helpers])
    imports = "\n".join(line for usage, line in PYTHON_IMPORTS.items() if usage in body)
    return f"{imports}\n\n\n{body}\n"


def write_spreadsheet_formulas(saved: SavedModel, header: Sequence[str]) -> SpreadsheetFormulas:
    """Return the formulas for row 2 of a sheet whose row 1 is `header`.

    If they are too long for a cell, they are written again without the checks for missing codes.
    """

    def write(rejects_missing_codes: bool) -> SpreadsheetFormulas:
        """Write the formulas, with or without the checks for missing codes."""
        writer = ExpressionWriter(
            saved,
            SPREADSHEET,
            cell_references(saved, header),
            rejects_missing_codes=rejects_missing_codes,
        )
        formulas = {
            name: writer.check_length(f'=IFERROR({output},"")')
            for name, output in write_predictions(writer, plus="+").items()
        }
        return SpreadsheetFormulas(formulas, rejects_missing_codes)

    try:
        return write(rejects_missing_codes=True)
    except ExpressionTooLong:
        return write(rejects_missing_codes=False)


def cell_references(saved: SavedModel, header: Sequence[str]) -> dict[str, str]:
    """Return the cell in row 2, such as "$C2", of each of the model's inputs below this header."""
    from openpyxl.utils import get_column_letter  # slow to import

    return {
        name: f"${get_column_letter(column)}{FORMULA_ROW}"
        for column, name in enumerate(header, start=1)
        if name in saved.inputs
    }


def write_workbook(saved: SavedModel, header: Sequence[str], formulas: Mapping[str, str]) -> bytes:
    """Return an .xlsx file with the header, and one row of typical values and the formulas.

    Unlike the text of a formula, the file works with the separators of any language setting.
    """
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook()
    sheet = book.active
    for column, name in enumerate(make_unique_names([*header, *formulas]), start=1):
        value, format_code = (
            _typical_cell(saved, name) if name in saved.inputs else (None, "General")
        )
        _set_value(sheet, HEADER_ROW, column, name)
        _set_value(sheet, FORMULA_ROW, column, value)
        sheet.cell(FORMULA_ROW, column).number_format = format_code
    for column, formula in enumerate(formulas.values(), start=len(header) + 1):
        if ILLEGAL_CHARACTERS_RE.search(formula):
            raise UserError("A level holds a control character, which a workbook cannot.")
        sheet.cell(FORMULA_ROW, column, formula)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def _set_value(sheet: Any, row: int, column: int, value: object) -> None:
    """Put a value in a cell of an openpyxl sheet. Text stays text, even if it starts with =."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if isinstance(value, str):
        sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("", value)).data_type = "s"
    else:
        sheet.cell(row, column, value)


def _typical_cell(saved: SavedModel, name: str) -> tuple[object, str]:
    """Return an input's typical value as a spreadsheet stores it, and an Excel format code."""
    feature, typical = saved.inputs[name].feature, saved.inputs[name].typical
    unit = saved.column_formats[name].unit
    if feature.levels:
        return feature.levels[int(typical)], "General"
    if feature.kind == "date":
        return datetime(1970, 1, 1) + timedelta(days=typical), "yyyy-mm-dd"
    if unit in SPREADSHEET.unit_factors:
        format_code = "0.0%" if unit == "%" else "[h]:mm:ss"
        return typical / SPREADSHEET.unit_factors[unit], format_code
    return typical, "General"
