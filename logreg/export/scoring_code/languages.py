"""How SQL, a spreadsheet and Python spell each operation of a formula.

In all three a test is 1 or 0, and a missing value passes through arithmetic: as NULL, as an error,
and as NaN. Each template stands alone, so that it needs no brackets inside another.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from logreg.formulas.dates import EPOCH_WEEKDAY

LONGEST = 1_000_000


@dataclass(frozen=True)
class Language:
    """Beside a formula's own operations, `templates` has these.

    number, date, text    a cell, read so; text is trimmed, and empty if the cell is
    among                 {2} if {0} is one of the constants {1}, or else {3}
    by_text, by_number    {0}'s value in the `table`, whose parts start at {2}, or else {1}
    ramp                  max({0}, 0)³
    odds                  exp({0}), which may be huge but is never missing for that
    """

    templates: Mapping[str, str]
    missing: str
    quoted: Callable[[str], str]
    table: Callable[[Mapping[str, str]], list[str]]
    longest: int = LONGEST  # characters
    units: Mapping[str, float] = field(default_factory=dict)  # what brings a cell to the model's


def _each(template: str, names: Mapping[str, str]) -> dict[str, str]:
    return {operation: template.replace("@", name) for operation, name in names.items()}


LOOKUPS = BY_TEXT, BY_NUMBER = "by_text", "by_number"
_PLAIN = _each("({0} @ {1})", {sign: sign for sign in "+-*"}) | {"negative": "(- {0})"}
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}
_AS_DOUBLE, _JULIAN_1970 = "CAST({0} AS DOUBLE PRECISION)", 2440587.5

SQL = Language(
    _PLAIN
    | _each("CAST({0} @ {1} AS INTEGER)", _COMPARISONS)
    | _each("CAST({0} <> 0 @ {1} <> 0 AS INTEGER)", {"and": "AND", "or": "OR"})
    | _each("CASE WHEN {0} > 0 THEN @({0}) END", {"log": "LN", "log10": "LOG10"})
    | _each("@({0}, {1})", {"min": "MIN", "max": "MAX"})
    | _each(
        f"CAST(STRFTIME('@', {{0}} + {_JULIAN_1970}) AS INTEGER)", {"year": "%Y", "month": "%m"}
    )
    | {
        "/": "(1.0 * {0} / NULLIF({1}, 0))",
        "**": "CASE WHEN ABS(POWER({0}, {1})) < 1e308 THEN POWER({0}, {1}) END",
        "log2": "CASE WHEN {0} > 0 THEN LN({0}) / LN(2) END",
        "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
        "exp": "CASE WHEN {0} < 709.78 THEN EXP({0}) END",
        "abs": "ABS({0})",
        "not": "CAST({0} = 0 AS INTEGER)",
        "in": "CAST({0} IN ({1}) AS INTEGER)",
        "when": "CASE CAST({0} = 0 AS INTEGER) WHEN 0 THEN {1} WHEN 1 THEN {2} END",
        "is_missing": "CAST({0} IS NULL AS INTEGER)",
        "weekday": f"((STRFTIME('%w', {{0}} + {_JULIAN_1970}) + 6) % 7)",
        "fill": "COALESCE({0}, {1})",
        # SQLite would take any text for 0.
        "number": f"CASE WHEN {{0}} = {_AS_DOUBLE} THEN {_AS_DOUBLE} END",
        "date": f"(JULIANDAY({{0}}) - {_JULIAN_1970})",
        "text": "TRIM(COALESCE(CAST({0} AS TEXT), ''))",
        "lower": "LOWER({0})",
        "among": "CASE WHEN {0} IN ({1}) THEN {2} ELSE {3} END",
        **dict.fromkeys(LOOKUPS, "CASE {0} {2} ELSE {1} END"),
        "same": "CAST({0} = {1} AS INTEGER)",
        "ramp": "POWER(({0} + ABS({0})) / 2, 3)",
        "odds": "EXP({0})",
    },
    missing="NULL",
    quoted=lambda text: "'" + text.replace("'", "''") + "'",
    table=lambda pairs: [" ".join(f"WHEN {key} THEN {value}" for key, value in pairs.items())],
)

_EPOCH = "DATE(1970,1,1)"
SPREADSHEET = Language(
    _PLAIN
    | _each("(1*({0}@{1}))", _COMPARISONS)
    | _each("@({0})", {"log": "LN", "log10": "LOG10", "sqrt": "SQRT", "exp": "EXP", "abs": "ABS"})
    | _each("@({0},{1})", {"min": "MIN", "max": "MAX", "**": "POWER", "fill": "IFERROR"})
    | _each(f"@({{0}}+{_EPOCH})", {"year": "YEAR", "month": "MONTH"})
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
        "date": f"IF(AND(ISNUMBER({{0}}),{{0}}<1E6),{{0}}-{_EPOCH},NA())",
        "text": 'IFERROR(TRIM({0}),"")',
        "lower": "LOWER({0})",
        # EXACT knows no wildcards, and minds the case.
        "among": "IF(SUMPRODUCT(1*EXACT({0},{{{1}}})),{2},{3})",
        "by_text": "IFERROR(LOOKUP(2,1/EXACT({0},{{{2}}}),{{{3}}}),{1})",
        "by_number": "IFERROR(LOOKUP(2,1/({0}={{{2}}}),{{{3}}}),{1})",
        "same": "(1*EXACT({0},{1}))",
        "ramp": "(MAX({0},0)^3)",
        "odds": "EXP(MIN({0},700))",
    },
    missing="NA()",
    quoted=lambda text: '"' + text.replace('"', '""') + '"',
    table=lambda pairs: [",".join(pairs), ",".join(pairs.values())],
    longest=8192,
    units={"%": 100, "h:mm:ss": 1440, "h:mm": 1440, "mm:ss": 24},
)

PYTHON = Language(
    _PLAIN
    | _each(
        "defined(@, {0}, {1})",
        {"<": "operator.lt", "<=": "operator.le", ">": "operator.gt", ">=": "operator.ge"}
        | {"==": "operator.eq", "!=": "operator.ne", "/": "operator.truediv", "**": "math.pow"}
        | {"min": "min", "max": "max"},
    )
    | _each("defined(math.@, {0})", {n: n for n in ("log", "log2", "log10", "sqrt", "exp")})
    | _each("defined(lambda d: (EPOCH + timedelta(d)).@, {0})", {"year": "year", "month": "month"})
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
        **dict.fromkeys(LOOKUPS, "{{{2}}}.get({0}, {1})"),
        "same": "({0} == {1})",
        "ramp": "defined(math.pow, max({0}, 0), 3)",
        "odds": "math.exp(min({0}, 700))",
    },
    missing="math.nan",
    quoted=repr,
    table=lambda pairs: [", ".join(f"{key}: {value}" for key, value in pairs.items())],
)
# By what shows that a function needs it.
PYTHON_HELPERS = {
    "number(": '''def number(cell):
    try:
        return float(cell) if math.isfinite(float(cell)) else math.nan
    except (TypeError, ValueError):
        return math.nan''',
    "days(": '''def days(cell):
    try:
        moment = datetime.fromisoformat(str(cell).strip()).replace(tzinfo=None)
    except ValueError:
        return math.nan
    return (moment - EPOCH) / timedelta(1)''',
    "text(": '''def text(cell):
    return "" if cell is None else str(cell).strip()''',
    "defined(": '''def defined(function, *values):
    try:
        return math.nan if any(map(math.isnan, values)) else float(function(*values))
    except (ArithmeticError, ValueError):
        return math.nan''',
    "filled(": '''def filled(value, filling):
    return filling if math.isnan(value) else value''',
    "when(": '''def when(test, a, b):
    return math.nan if math.isnan(test) else a if test else b''',
    "both(": '''def both(a, b):
    return 0 if a == 0 or b == 0 else 1 + 0 * a * b''',
    "either(": '''def either(a, b):
    return 1 if abs(a) > 0 or abs(b) > 0 else 0 * a * b''',
}  # fmt: skip
