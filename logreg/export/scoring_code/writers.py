"""The final fit as a SQL expression, a spreadsheet's formula and a Python function."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from logreg.common.errors import UserError
from logreg.core import Array
from logreg.data.feature import level_codes
from logreg.encoding.terms import Factor
from logreg.export.scoring_code.expressions import (
    ExpressionTooLong,
    ExpressionWriter,
    always,
    literal,
)
from logreg.export.scoring_code.languages import LONGEST, PYTHON, PYTHON_HELPERS, SPREADSHEET, SQL
from logreg.model.saved import SavedModel
from logreg.reading.categories import OTHER_LEVEL
from logreg.reading.labels import number_label
from logreg.reading.names import make_unique_names

MOST_IN_A_SUM = 200  # SQLite refuses a sum of 1,000 parts, but not a sum of sums
PYTHON_HEAD = {
    "math.": "import math",
    "operator.": "import operator",
    "EPOCH": "from datetime import datetime, timedelta\n\nEPOCH = datetime(1970, 1, 1)",
}
PYTHON_MAIN = '''def predict(row):
    """`row` maps the columns' names to their cells. None means that there is no prediction."""
    x = {{}}
{steps}
    return {result}
'''


def describe_scoring_code(saved: SavedModel) -> str:
    target = saved.model.target
    gives = "each class's probability" if target.classes else f"the predicted {target.name}"
    if target.positive:
        gives = (
            f"the probability of {target.event_label}, which Predict cuts at {saved.threshold:.4g}"
        )
    return (
        f"From your file's own columns, the final fit gives {gives}. Gaps and new levels are "
        "treated as on Predict. Other text in a column of numbers, such as 74 kg, gives no result."
    )


def write_sql(saved: SavedModel) -> str:
    """For the list after SELECT."""
    cells = ExpressionWriter(saved, SQL, {name: _sql_name(name) for name in saved.inputs})
    outputs = _outputs(cells, "\n  + ")
    return ",\n".join(f"{text} AS {_sql_name(name)}" for name, text in outputs.items())


def _sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def write_python(saved: SavedModel) -> str:
    steps = []

    def keep(name: str, expression: str) -> str:
        steps.append(f"    x[{name!r}] = {expression}")
        return f"x[{name!r}]"

    cells = ExpressionWriter(saved, PYTHON, {name: f"row[{name!r}]" for name in saved.inputs}, keep)
    outputs, classes = list(_outputs(cells, "\n        + ").values()), saved.model.target.classes
    if len(outputs) > 1:
        lines = (f"        {c!r}: {text},\n" for c, text in zip(classes, outputs, strict=True))
        steps.append(f"    p = {{\n{''.join(lines)}    }}")
        result = "p if math.isfinite(sum(p.values())) else None"
    else:
        steps.append(f"    p = {outputs[0]}")
        result = "p if math.isfinite(p) else None"
    main = PYTHON_MAIN.format(steps="\n".join(steps), result=result)
    body = "\n\n\n".join(
        [main.rstrip(), *(h for sign, h in PYTHON_HELPERS.items() if sign in main)]
    )
    head = "\n".join(line for sign, line in PYTHON_HEAD.items() if sign in body)
    return f"{head}\n\n\n{body}\n"


def write_spreadsheet_formulas(
    saved: SavedModel, header: Sequence[str]
) -> tuple[dict[str, str], bool]:
    """For row 2 of a sheet with this header, by the name of each formula's column.

    Also whether a cell had room for them to refuse codes such as -999.
    """

    def write(refuses_codes: bool) -> tuple[dict[str, str], bool]:
        cells = ExpressionWriter(
            saved, SPREADSHEET, cell_references(saved, header), refuses_codes=refuses_codes
        )
        outputs = _outputs(cells, "+").items()
        return {n: cells.within_limit(f'=IFERROR({text},"")') for n, text in outputs}, refuses_codes

    try:
        return write(True)
    except ExpressionTooLong:
        return write(False)


def cell_references(saved: SavedModel, header: Sequence[str]) -> dict[str, str]:
    from openpyxl.utils import get_column_letter  # slow to import

    return {n: f"${get_column_letter(at)}2" for at, n in enumerate(header, 1) if n in saved.inputs}


def write_workbook(saved: SavedModel, header: Sequence[str], formulas: Mapping[str, str]) -> bytes:
    """The header, and a typical row with the formulas. Unlike their text, it suits any language."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, stream = Workbook(), io.BytesIO()
    for at, name in enumerate(make_unique_names([*header, *formulas]), start=1):
        value, form = _example(saved, name) if name in saved.inputs else (None, "General")
        for row, given in enumerate((name, value), start=1):
            is_text = isinstance(given, str)
            cell = book.active.cell(
                row, at, ILLEGAL_CHARACTERS_RE.sub("", given) if is_text else given
            )
            cell.data_type = "s" if is_text else cell.data_type  # though it starts with =
        cell.number_format = form
    for at, formula in enumerate(formulas.values(), start=len(header) + 1):
        if ILLEGAL_CHARACTERS_RE.search(formula):
            raise UserError("A level holds a control character, which a workbook cannot.")
        book.active.cell(2, at, formula)
    book.save(stream)
    return stream.getvalue()


def _example(saved: SavedModel, name: str) -> tuple[object, str]:
    """A typical cell, and its format."""
    (feature, _, _, typical), unit = saved.inputs[name], saved.column_formats[name].unit
    if feature.levels:
        return feature.levels[int(typical)], "General"
    if feature.kind == "date":
        return datetime(1970, 1, 1) + timedelta(typical), "yyyy-mm-dd"
    if unit in SPREADSHEET.units:
        return typical / SPREADSHEET.units[unit], "0.0%" if unit == "%" else "[h]:mm:ss"
    return typical, "General"


def _outputs(cells: ExpressionWriter, plus: str) -> dict[str, str]:
    """By the names that Predict gives them."""
    target, theta = cells.saved.model.target, cells.saved.model.theta

    def score(weights: Array) -> str:
        try:
            parts = [*_parts(cells, weights), *cells.checks]
        except RecursionError as error:  # levels that pass through very many formulas
            raise ExpressionTooLong.past(cells.dialect.longest) from error
        sums = (
            plus.join(parts[at : at + MOST_IN_A_SUM]) for at in range(0, len(parts), MOST_IN_A_SUM)
        )
        return cells.within_limit("(" + f"){plus}(".join(sums) + ")")

    if not target.classes:
        return {"prediction": score(theta[:, 0])}
    # A class's probability is 1 / (1 + the odds of each other class against it).
    theta = np.column_stack([np.zeros(len(theta)), theta]) if target.outputs == 1 else theta
    found = {}
    names = target.family.probability_column_names(target.classes)
    for at, name in enumerate(names, start=theta.shape[1] - len(names)):
        others = np.delete(theta, at, axis=1).T - theta[:, at]
        odds = (cells.apply("odds", f"-({score(-weights)})") for weights in others)
        found[name] = f"1.0 / (1 + {' + '.join(odds)})"
        if sum(map(len, found.values())) > LONGEST:
            raise ExpressionTooLong.past(LONGEST)
    return found


def _parts(cells: ExpressionWriter, theta: Array) -> list[str]:
    """Of the score. Terms that differ only in a level, or in a spline's column, are one part."""
    encoding, constant = cells.saved.model.encoding, theta[0]
    parts: dict[tuple[tuple[Factor, ...], int], dict[Factor, float]] = defaultdict(dict)
    for term, weight in zip(encoding.terms, theta[1:], strict=True):
        *others, last = sorted(
            term.factors, key=lambda f: len(encoding.bases[f.feature_index].column_names)
        )
        constant -= weight * term.centre / term.spread
        weight /= term.spread * np.prod([factor.spread for factor in term.factors])
        if not others:  # in a product the centres stay, as high powers would cancel without them
            constant, last = constant - weight * last.centre, last._replace(centre=0.0)
        parts[tuple(others), last.feature_index][last] = weight
    products = (
        " * ".join([_combined(cells, weights), *(_combined(cells, {f: 1}) for f in others)])
        for (others, _), weights in parts.items()
    )
    return [number_label(constant), *products]


def _combined(cells: ExpressionWriter, weights: dict[Factor, float]) -> str:
    """The sum of weight × (column − centre), over some columns of one feature."""
    saved, encoding, at = cells.saved, cells.saved.model.encoding, next(iter(weights)).feature_index
    feature, offset = encoding.features[at], -sum(w * f.centre for f, w in weights.items())
    by_place = {factor.column_index: weight for factor, weight in weights.items()}
    if feature.levels:
        values = [number_label(by_place.get(n - 1, 0) + offset) for n in range(len(feature.levels))]
        gap, missing = encoding.fill_value(at), cells.dialect.missing
        levels = saved.column_formats[feature.name].levels
        moved = zip(levels, level_codes(levels, feature, gap), strict=True)
        return cells.by_level(
            cells.column(feature.name),
            {level: values[int(place)] for level, place in moved if not np.isnan(place)},
            missing if gap is None else values[int(gap)],
            always(dict(zip(feature.levels, values, strict=True)).get(OTHER_LEVEL, missing)),
        )
    x = cells.numbers[feature.name]
    x = cells.apply("fill", x, literal(encoding.typical[at])) if encoding.fill else x
    if at not in encoding.splines:
        ((factor, weight),) = weights.items()
        x = cells.apply("-", x, literal(factor.centre)) if factor.centre else x
        return x if weight == 1 else f"{literal(weight)} * {x}"
    ramps: dict[float, float] = defaultdict(float)
    for place in by_place.keys() - {0}:
        for knot, share in encoding.splines[at].cubic_pieces(place):
            ramps[knot] += by_place[place] * share
    parts = [f"{literal(by_place.get(0, 0))} * {x}", *[literal(offset)] * bool(offset)]
    for knot, weight in sorted(ramps.items()):
        parts.append(
            f"{literal(weight)} * {cells.apply('ramp', cells.apply('-', x, literal(knot)))}"
        )
    return f"({' + '.join(parts)})"
