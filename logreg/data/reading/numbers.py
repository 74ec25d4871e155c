"""Numbers as people write them: either decimal mark, thousands marks, currency and per cent."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.reading.arrays import (
    Floats,
    Ints,
    Mask,
    Texts,
    distinct,
    floats,
    floats_where,
    mask,
    matches,
    texts,
    trimmed,
)

PROBE = 200
CLEAR_MAJORITY = 0.9

_CURRENCY = (
    r"(?:(?:US|R|A|AU|C|CA|NZ|HK|S|MX|NT)?\$|[€£¥₹₩₽₺₪₫₱₦฿元円]|zł|Kč|Ft|kr\.?|Rs\.?|Fr\.|руб\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN)"
)
_DIGITS = {
    ".": r"(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+",
    ",": r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+",
}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_PLAIN = rf"^-?(?:\d+\.?\d*|\.\d+){_EXPONENT}$"
_ACCOUNTING_ZERO = rf"^(?:{_CURRENCY} *-|- *{_CURRENCY})$"
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1.234 may be more than a thousand, or less than 2

_TO_ASCII = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width forms
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
    | dict.fromkeys("\u00a0\u2007\u2009\u202f", " ")
    | {"−": "-", "–": "-", "’": "'", "٫": ".", "￥": "¥"}
)


def _grammar(digits: str) -> str:
    number = f"(?:{digits}){_EXPONENT}"
    before, after = f"(?:{_CURRENCY} *)?", f"(?: *(?:{_CURRENCY}|%))?"
    return (
        rf"^(?:(?:[-+] ?)?{before}{number}{after}|{before}[-+]{number}|{before}{number}-{after}"
        rf"|{before}\({before}{number}{after}\){after})$"  # accountants bracket what is negative
    )


GRAMMAR = {mark: _grammar(digits) for mark, digits in _DIGITS.items()}


@dataclass(frozen=True, eq=False)
class Readings:
    """Each cell's value with a decimal point and with a decimal comma. NaN is no number."""

    point: Floats
    comma: Floats
    units: Texts  # the currency or per cent sign beside each number, or ""

    @property
    def valid(self) -> Mask:
        return ~np.isnan(self.point) | ~np.isnan(self.comma)

    @property
    def ambiguous(self) -> Mask:
        return np.abs(self.point - self.comma) > 0

    @property
    def decisive(self) -> Mask:
        return np.not_equal(np.isnan(self.point), np.isnan(self.comma))

    def votes(self, counts: Ints) -> dict[str, int]:
        """How many cells can be read with one decimal mark only."""
        point, comma = np.isnan(self.point), np.isnan(self.comma)
        votes = {".": int(counts[comma & ~point].sum()), ",": int(counts[point & ~comma].sum())}
        return {mark: count for mark, count in votes.items() if count}

    def with_mark(self, mark: str) -> Floats:
        return (self.point if mark == "." else self.comma).copy()

    def preferring(self, mark: str) -> Floats:
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def clear_winner(votes: dict[str, int]) -> str | None:
    total = sum(votes.values())
    return next((mark for mark, count in votes.items() if count >= CLEAR_MAJORITY * total), None)


def rests_on_a_slip(ambiguous: Texts, decisive: Texts) -> bool:
    """Whether a few cells such as 45,00 are all that makes fractions of many such as 45,000."""
    return bool(
        len(ambiguous) > 5 * len(decisive)
        and matches(ambiguous, r"0\D*$").any()
        and not matches(decisive, r"[.,]\d{3}").any()
    )


def read_both_ways(cells: Texts) -> Readings:
    """`cells` are trimmed."""
    cells = _in_ascii(cells)
    valid = {mark: matches(cells, grammar) for mark, grammar in GRAMMAR.items()}
    dressed = (valid["."] | valid[","]) & ~matches(cells, rf"^-?[\d.,' ]+{_EXPONENT}$")
    bare, units, signs = cells, pa.repeat("", len(cells)), np.ones(len(cells))
    if dressed.any():
        some = cells.filter(dressed)
        digits = pc.replace_substring_regex(some, _CURRENCY, "")
        bare = pc.replace_with_mask(cells, dressed, pc.utf8_trim(digits, "-+()% "))
        around = pc.replace_substring_regex(some, rf"[\d.,']+{_EXPONENT}|[-+() ]+", "")
        units = pc.replace_with_mask(units, dressed, around)
        signs[dressed] = np.where(matches(digits, r"^ *[-(]|-[ %]*$"), -1, 1)
    point, comma = (signs * _values(bare, valid[mark], mark) for mark in ".,")
    if not (valid["."] | valid[","]).all():
        zero = matches(cells, _ACCOUNTING_ZERO)
        point[zero] = comma[zero] = 0
    return Readings(point, comma, units)


def read_plain(cells: Texts, missing: list[str]) -> tuple[Floats, str | None] | None:
    """The quick way through a column of bare numbers: its values, and its decimal mark if any.

    None if anything in it needs a closer look.
    """
    probe = trimmed(cells[:PROBE])
    if not probe.equals(cells[:PROBE]):
        cells = trimmed(cells)
    gaps = mask(pc.is_in(probe, texts(missing)))
    probe = probe.filter(~gaps)
    mark = "," if matches(probe, ",").any() else "."
    if not matches(_with_point(probe, mark), _PLAIN).all():
        return None
    ambiguous = matches(probe, _EITHER_WAY)
    decisive = probe.filter(matches(probe, "[.,]") & ~ambiguous)
    decided = len(decisive) > 0 and not rests_on_a_slip(probe.filter(ambiguous), decisive)
    if (mark == "," or not decided) and _holds(cells, "."):
        return None
    if mark == "," and not decided:
        return None
    for has_gaps in (True,) if gaps.any() else (False, True):
        numbers = pc.if_else(pc.is_in(cells, texts(missing)), None, cells) if has_gaps else cells
        try:
            values = floats(_with_point(numbers, mark))
        except pa.ArrowInvalid:
            continue
        if np.count_nonzero(np.isfinite(values)) == len(values) - numbers.null_count:
            return values, mark if decided else None
    return None


def read_roughly(cells: Texts) -> Floats:
    """A column's numbers by its own likelier decimal mark: enough to recognise a total."""
    if plain := read_plain(cells, [""]):
        return plain[0]
    labels, codes = distinct(cells)
    readings = read_both_ways(trimmed(labels))
    mark = clear_winner(readings.votes(np.bincount(codes))) or "."
    return readings.preferring(mark)[codes]


def _holds(cells: Texts, character: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, character)).as_py())


def _with_point(cells: Texts, mark: str) -> Texts:
    return cells if mark == "." else pc.replace_substring(cells, ",", ".")


def _in_ascii(cells: Texts) -> Texts:
    foreign = ~mask(pc.string_is_ascii(cells))
    if not foreign.any():
        return cells
    plain = [cell.translate(_TO_ASCII) for cell in cells.filter(foreign).to_pylist()]
    return pc.replace_with_mask(cells, foreign, texts(plain))


def _values(bare: Texts, valid: Mask, mark: str) -> Floats:
    for thousands in ("'", " ", "," if mark == "." else ".") if valid.any() else ():
        bare = pc.replace_substring(bare, thousands, "")
    values = floats_where(_with_point(bare, mark), valid)
    values[np.isinf(values)] = np.nan
    return values
