"""This module says how SQL, a spreadsheet and Python each write the operations of a model.

In all three, a condition has the value 1 or 0, and a missing value passes through arithmetic: it
is NULL in SQL, an error in a spreadsheet, and NaN in Python. Every template is self-contained, so
it needs no brackets when it is put inside another.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from logreg.formulas.dates import EPOCH_WEEKDAY

MAX_CHARACTERS = 1_000_000
MAX_CELL_CHARACTERS = 8192  # Excel's limit for a formula
MINUTES_PER_DAY = 1440

LOOKUP_BY_TEXT = "by_text"
LOOKUP_BY_NUMBER = "by_number"


@dataclass(frozen=True)
class Language:
    """This holds what is needed to write expressions in one language.

    `templates` has a `str.format` template for each operation of the formula language, with the
    operands as {0}, {1} and so on. It also has these:

        number, date   the cell {0} read as a number or as days since 1970, or else missing
        text           the cell {0} as trimmed text, which is "" if the cell is empty
        lower          the text {0} in lower case
        same           whether the texts {0} and {1} are equal
        fill           {0}, or {1} if that is missing
        among          {2} if the text {0} is one of the constants {1}, or else {3}
        by_text        the value for the text {0} in a table, or else {1}. The table starts at {2}.
        by_number      the same, for the number {0}
        ramp           max({0}, 0)³, from which a cubic spline is built
        odds           exp({0}), which must not become missing when it is huge. Where that would
                       overflow, the exponent is capped at 700, as exp(710) exceeds a double.
    """

    templates: Mapping[str, str]
    missing: str  # the expression for a missing value
    quote: Callable[[str], str]  # writes a text as a literal
    # Writes a lookup table as the operands from {2} onwards of by_text and by_number.
    format_table: Callable[[Mapping[str, str]], list[str]]
    max_characters: int = MAX_CHARACTERS
    # By a column's unit, the factor that converts a stored cell to the number that the model uses.
    unit_factors: Mapping[str, float] = field(default_factory=dict)


def _templates(pattern: str, names: Mapping[str, str]) -> dict[str, str]:
    """Return a template for each operation in `names`, with its name there in place of the @."""
    return {operation: pattern.replace("@", name) for operation, name in names.items()}


_LOOKUPS = (LOOKUP_BY_TEXT, LOOKUP_BY_NUMBER)
_ARITHMETIC = _templates("({0} @ {1})", {sign: sign for sign in "+-*"}) | {"negative": "(- {0})"}
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}
_AS_DOUBLE = "CAST({0} AS DOUBLE PRECISION)"
_JULIAN_1970 = 2440587.5  # the Julian day of 1970-01-01, since SQLite counts dates in Julian days

SQL = Language(
    _ARITHMETIC
    | _templates("CAST({0} @ {1} AS INTEGER)", _COMPARISONS)
    | _templates("CAST({0} <> 0 @ {1} <> 0 AS INTEGER)", {"and": "AND", "or": "OR"})
    | _templates("CASE WHEN {0} > 0 THEN @({0}) END", {"log": "LN", "log10": "LOG10"})
    | _templates("@({0}, {1})", {"min": "MIN", "max": "MAX"})
    | _templates(
        f"CAST(STRFTIME('@', {{0}} + {_JULIAN_1970}) AS INTEGER)", {"year": "%Y", "month": "%m"}
    )
    | {
        "/": "(1.0 * {0} / NULLIF({1}, 0))",
        "**": "CASE WHEN ABS(POWER({0}, {1})) < 1e308 THEN POWER({0}, {1}) END",
        "log2": "CASE WHEN {0} > 0 THEN LN({0}) / LN(2) END",
        "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
        # The exponential of anything larger overflows a double.
        "exp": "CASE WHEN {0} < 709.78 THEN EXP({0}) END",
        "abs": "ABS({0})",
        "not": "CAST({0} = 0 AS INTEGER)",
        "in": "CAST({0} IN ({1}) AS INTEGER)",
        "when": "CASE CAST({0} = 0 AS INTEGER) WHEN 0 THEN {1} WHEN 1 THEN {2} END",
        "is_missing": "CAST({0} IS NULL AS INTEGER)",
        "weekday": f"((STRFTIME('%w', {{0}} + {_JULIAN_1970}) + 6) % 7)",
        "fill": "COALESCE({0}, {1})",
        # The comparison is needed because SQLite casts any text to 0.
        "number": f"CASE WHEN {{0}} = {_AS_DOUBLE} THEN {_AS_DOUBLE} END",
        "date": f"(JULIANDAY({{0}}) - {_JULIAN_1970})",
        "text": "TRIM(COALESCE(CAST({0} AS TEXT), ''))",
        "lower": "LOWER({0})",
        "among": "CASE WHEN {0} IN ({1}) THEN {2} ELSE {3} END",
        **dict.fromkeys(_LOOKUPS, "CASE {0} {2} ELSE {1} END"),
        "same": "CAST({0} = {1} AS INTEGER)",
        "ramp": "POWER(({0} + ABS({0})) / 2, 3)",
        "odds": "EXP({0})",
    },
    missing="NULL",
    quote=lambda text: "'" + text.replace("'", "''") + "'",
    format_table=lambda pairs: [
        " ".join(f"WHEN {key} THEN {value}" for key, value in pairs.items())
    ],
)

_EPOCH = "DATE(1970,1,1)"
SPREADSHEET = Language(
    _ARITHMETIC
    | _templates("(1*({0}@{1}))", _COMPARISONS)
    | _templates(
        "@({0})", {"log": "LN", "log10": "LOG10", "sqrt": "SQRT", "exp": "EXP", "abs": "ABS"}
    )
    | _templates("@({0},{1})", {"min": "MIN", "max": "MAX", "**": "POWER", "fill": "IFERROR"})
    | _templates(f"@({{0}}+{_EPOCH})", {"year": "YEAR", "month": "MONTH"})
    | {
        "/": "({0}/{1})",
        "log2": "LOG({0},2)",
        "and": "IF(AND(IFERROR({0},1),IFERROR({1},1)),1+0*{0}*{1},0)",
        "or": "IF(OR(IFERROR({0},0),IFERROR({1},0)),1,0*{0}*{1})",
        "not": "(1*({0}=0))",
        "in": "SUMPRODUCT(1*({0}={{{1}}}))",
        "when": "IF({0},{1},{2})",
        "is_missing": "(1*ISERROR({0}))",
        "weekday": f"MOD(INT({{0}})+{EPOCH_WEEKDAY},7)",
        "number": "IF(ISNUMBER({0}),1*{0},NA())",
        # A number as large as 20240229 is not one of the spreadsheet's dates.
        "date": f"IF(AND(ISNUMBER({{0}}),{{0}}<1E6),{{0}}-{_EPOCH},NA())",
        "text": 'IFERROR(TRIM({0}),"")',
        "lower": "LOWER({0})",
        # Unlike MATCH, EXACT has no wildcards and is case-sensitive. LOOKUP(2,1/test,values) is
        # the usual way to get the value for which a test holds.
        "among": "IF(SUMPRODUCT(1*EXACT({0},{{{1}}})),{2},{3})",
        LOOKUP_BY_TEXT: "IFERROR(LOOKUP(2,1/EXACT({0},{{{2}}}),{{{3}}}),{1})",
        LOOKUP_BY_NUMBER: "IFERROR(LOOKUP(2,1/({0}={{{2}}}),{{{3}}}),{1})",
        "same": "(1*EXACT({0},{1}))",
        "ramp": "(MAX({0},0)^3)",
        "odds": "EXP(MIN({0},700))",
    },
    missing="NA()",
    quote=lambda text: '"' + text.replace('"', '""') + '"',
    format_table=lambda pairs: [",".join(pairs), ",".join(pairs.values())],
    max_characters=MAX_CELL_CHARACTERS,
    # A spreadsheet stores 12% as 0.12 and durations in days. It takes 5:30 as 5½ hours.
    unit_factors={
        "%": 100,
        "h:mm:ss": MINUTES_PER_DAY,
        "h:mm": MINUTES_PER_DAY,
        "mm:ss": MINUTES_PER_DAY / 60,
    },
)

_MATH_FUNCTIONS = ("log", "log2", "log10", "sqrt", "exp")
PYTHON = Language(
    _ARITHMETIC
    | _templates(
        "defined(@, {0}, {1})",
        {"<": "operator.lt", "<=": "operator.le", ">": "operator.gt", ">=": "operator.ge"}
        | {"==": "operator.eq", "!=": "operator.ne", "/": "operator.truediv", "**": "math.pow"}
        | {"min": "min", "max": "max"},
    )
    | _templates("defined(math.@, {0})", {name: name for name in _MATH_FUNCTIONS})
    | _templates(
        "defined(lambda d: (EPOCH + timedelta(d)).@, {0})", {"year": "year", "month": "month"}
    )
    | {
        "abs": "abs({0})",
        "and": "both({0}, {1})",
        "or": "either({0}, {1})",
        "not": "defined(operator.not_, {0})",
        "in": "defined(lambda v: v in {{{1}}}, {0})",
        "when": "when({0}, {1}, {2})",
        "is_missing": "math.isnan({0})",
        "weekday": f"(({{0}} // 1 + {EPOCH_WEEKDAY}) % 7)",
        "fill": "filled({0}, {1})",
        "number": "number({0})",
        "date": "days({0})",
        "text": "text({0})",
        "lower": "{0}.lower()",
        "among": "({2} if {0} in {{{1}}} else {3})",
        **dict.fromkeys(_LOOKUPS, "{{{2}}}.get({0}, {1})"),
        "same": "({0} == {1})",
        "ramp": "defined(math.pow, max({0}, 0), 3)",
        "odds": "math.exp(min({0}, 700))",
    },
    missing="math.nan",
    quote=repr,
    format_table=lambda pairs: [", ".join(f"{key}: {value}" for key, value in pairs.items())],
)

# Each helper is added to the exported code if that contains the key, which is a call to it.
PYTHON_HELPERS = {
    "number(": """def number(cell):
    try:
        return float(cell) if math.isfinite(float(cell)) else math.nan
    except (TypeError, ValueError):
        return math.nan""",
    "days(": """def days(cell):
    try:
        moment = datetime.fromisoformat(str(cell).strip()).replace(tzinfo=None)
    except ValueError:
        return math.nan
    return (moment - EPOCH) / timedelta(1)""",
    "text(": """def text(cell):
    is_empty = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if is_empty else str(cell).strip()""",
    "defined(": """def defined(function, *values):
    try:
        return math.nan if any(map(math.isnan, values)) else float(function(*values))
    except (ArithmeticError, ValueError):
        return math.nan""",
    "filled(": """def filled(value, filling):
    return filling if math.isnan(value) else value""",
    "when(": """def when(test, a, b):
    return math.nan if math.isnan(test) else a if test else b""",
    "both(": """def both(a, b):
    return 0 if a == 0 or b == 0 else 1 + 0 * a * b""",
    "either(": """def either(a, b):
    return 1 if abs(a) > 0 or abs(b) > 0 else 0 * a * b""",
}
