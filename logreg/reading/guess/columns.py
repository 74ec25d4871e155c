"""Each column's reading, from its cells and the user's choices."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.reading.arrays import Ints, Mask, StringArray, factorize, is_in, matches_regex
from logreg.reading.formats.grid import ProgressCallback
from logreg.reading.guess.missing_codes import find_codes
from logreg.reading.labels import label_to_number, merge_spellings, number_label, sort_levels
from logreg.reading.overrides import apply_overrides, decimal_mark_override, kind_override
from logreg.reading.parse.cells import ParsedCells, is_missing, respelled
from logreg.reading.parse.dates import parse_dates
from logreg.reading.parse.numbers import (
    CURRENCY,
    DURATION_UNITS,
    LIMIT,
    NumberParts,
    other_mark,
    read_clock,
    read_plain,
    split_numbers,
)
from logreg.reading.schema import FRACTION, PERCENT, PERCENT_SIGN, ColumnFormat, ColumnKind
from logreg.settings import ReadSettings

STRAY_SHARE = 0.1
CLEAR_MAJORITY = 0.9
FEW_VALUES = 12
FEW_CODES = 30
MOST_LEVELS_COMPARED = 10_000  # more are identifiers or free text
SAMPLE_ROWS = 3_000

_ANSWER = r"(?i)^(?:true|false|yes|no|\d\d?(?:,\d\d?){2,})$"


@dataclass(eq=False)
class ColumnGuess:
    """A column's reading, and what came up on the way to it."""

    name: str
    column_format: ColumnFormat
    markers: list[str]  # the missing markers that it holds
    marks: set[str] = field(default_factory=set)  # the decimal marks that its cells prove
    twofold: str | None = None  # a cell such as 1.234
    looks_grouped: bool = False  # as 1.200 does beside 850
    assumed: bool = False  # whether `twofold` was settled by custom alone
    like_codes: str | None = None  # a cell that makes categories of what could be numbers
    words: list[str] = field(default_factory=list)  # the many that keep it from being numbers
    apart: list[list[str]] = field(default_factory=list)  # labels that are alike, but not merged
    codes: list[str] = field(default_factory=list)  # numbers taken for missing markers


def guess_columns(
    columns: Mapping[str, StringArray],
    lines: Ints,
    settings: ReadSettings,
    separator: str | None,
    categories: Collection[str] = (),
    progress: ProgressCallback = lambda _: None,
) -> list[ColumnGuess]:
    """Kinds, marks, units and orders come from rows all over the file; levels from every row."""
    sampled = np.zeros(len(lines), bool)
    rows = np.random.default_rng(0).choice(len(lines), min(len(lines), SAMPLE_ROWS), replace=False)
    sampled[rows] = True
    guesses = []
    for name, cells in columns.items():
        kind = kind_override(name, settings) or ("category" if name in categories else None)
        guesses.append(_guess_column(name, cells, sampled, kind, settings))
        progress(len(guesses) / len(columns))

    proven = set[str]().union(*(each.marks for each in guesses))
    for each in guesses:
        if each.column_format.kind == "number" and not _settle_mark(each, proven, separator):
            cell = each.twofold or ""
            row = pc.index(pc.match_substring(columns[each.name], cell), True).as_py()
            small = re.sub(r"[^\d.,]", "", cell).strip(".").replace(",", ".")
            raise UserError(
                f"In {quote_excerpt(each.name)}, {quote_excerpt(cell)} on line {lines[row]} may mean "
                f"{small.replace('.', '')} or {small}. Set the decimal mark to a point "
                "or a comma.",
                "decimal",
            )
    return guesses


def _guess_column(
    name: str, cells: StringArray, sampled: Mask, kind: ColumnKind | None, settings: ReadSettings
) -> ColumnGuess:
    some = cells.filter(sampled)
    # A shortcut through the commonest column: many bare numbers, with a point beyond doubt.
    is_plain = not kind and read_plain(some, ".") is not None and len(pc.unique(some)) > FEW_CODES
    if is_plain and matches_regex(some, r"\.(\d\d?|\d{4,})$").mean() > 0.5:
        return ColumnGuess(
            name, apply_overrides(ColumnFormat("number", decimal="."), name, settings), [], {"."}
        )
    if not sampled.all() and read_plain(some, ".") is not None:  # marks may be few and far down
        marked = cells.filter(pc.invert(pc.ascii_is_decimal(cells)))
        odd = marked.filter(matches_regex(marked, r"[.,]\d{3}\D*$"))[:FEW_VALUES]
        some = pa.chunked_array([*some.chunks, *odd.chunks], pa.string())
    sample, whole = _Labels(name, some, settings), cache(lambda: _Labels(name, cells, settings))
    is_mostly_missing = 2 * sample.counts.sum() < len(some)
    found = (whole() if is_mostly_missing else sample).guess(kind)
    if found.column_format.kind == "category":
        (sample if sampled.all() else whole()).add_levels(found)
    return found


def _settle_mark(found: ColumnGuess, proven: set[str], separator: str | None) -> bool:
    """A column that proves no decimal mark takes the file's. False if that leaves a doubt."""
    mark: str | None = None
    # Where commas separate, a decimal comma in another column may be a slip or a list.
    if separator == "," or (not proven and separator != ";"):
        mark = "."
    elif len(proven) == 1:
        mark = min(proven)
    is_own, mark = bool(found.column_format.decimal), found.column_format.decimal or mark
    found.column_format = replace(found.column_format, decimal=mark)
    if found.twofold is None:
        return True
    if mark is None or (found.marks and not is_own):
        return False
    # The numbers that a workbook stores say nothing of the text typed beside them.
    found.assumed = not is_own and not (proven == {mark} and (separator or mark == ","))
    if mark in found.twofold:
        found.assumed &= separator != ","
        return not found.looks_grouped and (is_own or proven != {other_mark(mark)})
    found.column_format = replace(found.column_format, thousands=True)
    return bool(proven) or separator == "," or found.column_format.unit in ("$", "£")


def refine(found: ColumnGuess, cells: StringArray, parsed: ParsedCells) -> ColumnFormat:
    """Adds what only the whole of a number column shows: limits such as <0.5, and codes."""
    reading = found.column_format
    if reading.kind != "number":
        return reading
    kept = set(map(label_to_number, reading.not_missing))
    found.codes = [number_label(code) for code in find_codes(parsed.values) if code not in kept]
    reading = replace(reading, missing=(*reading.missing, *found.codes))
    if not parsed.faults.any():
        return reading
    unread = factorize(cells.filter(parsed.faults > 0))[0]
    limits = unread.filter(matches_regex(unread, LIMIT))
    values = pc.replace_substring_regex(limits, LIMIT, r"\1\2\3")
    valid = split_numbers(values).valid
    spellings = zip(limits.filter(valid).to_pylist(), values.filter(valid).to_pylist(), strict=True)
    reading = replace(reading, spellings=tuple((dict(spellings) | dict(reading.spellings)).items()))
    return _with_signs(reading, unread.filter(split_numbers(unread).valid))


def _with_signs(reading: ColumnFormat, numbers: StringArray) -> ColumnFormat:
    grouped = matches_regex(numbers, rf"\d[{other_mark(reading.decimal or '.')}]\d{{3}}")
    return replace(
        reading,
        thousands=reading.thousands or bool(grouped.any()),
        accounting=reading.accounting or bool(matches_regex(numbers, r"\d[-)]").any()),
    )


def _clear_winner(votes: Mapping[str, int]) -> str | None:
    enough = max(CLEAR_MAJORITY * sum(votes.values()), 1)
    return next((choice for choice, count in votes.items() if count >= enough), None)


class _Labels:
    """Some cells, seen through their different labels, so that each is looked at only once."""

    def __init__(self, name: str, cells: StringArray, settings: ReadSettings) -> None:
        self.name, self.settings = name, settings
        labels, codes = factorize(cells)
        # Beside a test's plus, a minus is a result too.
        signs = ("-", "--", "–") if is_in(labels, ["+", "++"]).any() else ()
        self.reading = apply_overrides(ColumnFormat("category", not_missing=signs), name, settings)
        absent = is_missing(labels, self.reading)
        self.markers = [m for m in dict.fromkeys(labels.filter(absent).to_pylist()) if m]
        self.typed, self.counts = labels.filter(~absent), np.bincount(codes)[~absent]
        self.labels = respelled(self.typed, self.reading)

    @cached_property
    def written(self) -> NumberParts:
        return split_numbers(self.labels)

    def count(self, where: Mask) -> int:
        return int(self.counts[where].sum())

    def few(self, strays: Mask) -> bool:
        total = int(self.counts.sum())
        return self.count(strays) <= max(STRAY_SHARE * total, total > 4)

    def first(self, where: Mask) -> str | None:
        return self.labels[int(where.argmax())].as_py() if where.any() else None

    def as_kind(self, kind: ColumnKind, **details: Any) -> ColumnGuess:
        reading = apply_overrides(
            replace(self.reading, kind=kind, **details), self.name, self.settings
        )
        return ColumnGuess(self.name, reading, self.markers)

    def guess(self, kind: ColumnKind | None) -> ColumnGuess:
        if kind == "category" or not (kind or matches_regex(self.labels, r"\p{Nd}").any()):
            return self.as_kind("category" if kind or len(self.labels) else "number")
        if kind == "date":
            return self.dates() or self.as_kind("date")
        unit = self.unit(is_imposed=kind == "number")
        numeric = self.written.valid & self.written.in_unit(unit)
        limits = ~numeric & matches_regex(self.labels, LIMIT)
        strays = ~numeric & ~limits
        are_numbers = numeric.any() and self.few(strays)
        if not are_numbers and (found := self.durations()):
            return found
        if kind == "number":
            return self.numbers(unit)
        if not are_numbers:
            return self.dates() or self.mixed(numeric, strays)
        # Among few numbers, 3+, True, 1,2,4 and “2 Yes” are answers like the others, not slips.
        answers = ~numeric & (limits | self.written.valid | matches_regex(self.labels, _ANSWER))
        if numeric.sum() <= FEW_VALUES and self.count(answers) > 1:
            return self.as_kind("category")
        if code := self.first(self.codes(numeric)):
            return replace(self.as_kind("category"), like_codes=code)
        return self.numbers(unit)

    def unit(self, is_imposed: bool) -> str:
        """The commonest, if it is one: 3G, 4G and 5G are names."""
        if told := dict(self.settings.units).get(self.name):
            return told
        dressed = self.written.valid & ~is_in(self.written.units, [""])
        if not dressed.any():
            return ""
        units, unit_of = factorize(self.written.units.filter(dressed))
        unit: str = units[int(np.bincount(unit_of, self.counts[dressed]).argmax())].as_py()
        is_clear = dressed.sum() > (1 if self.written.spaced[dressed].all() else FEW_VALUES)
        is_sign = unit == "%" or re.fullmatch(CURRENCY, unit)
        # Beside 6.7K or 10 months, a bare number is in some other unit.
        is_throughout = self.few(self.written.valid & ~dressed & ~is_in(self.labels, ["0"]))
        return unit if is_imposed or is_sign or (is_clear and is_throughout) else ""

    def codes(self, numeric: Mask) -> Mask:
        """The labels that show a column of numbers to be codes."""
        numbers, signed = self.labels.filter(numeric), self.written.like_codes
        are_few, padded = len(numbers) <= FEW_CODES, matches_regex(self.labels, r"^0\d+$")
        if signed.any() and matches_regex(numbers, r"^\(?\d+[-)]?$").all():
            return signed & (are_few or signed[numeric].all())
        if self.count(padded) > 1 and matches_regex(numbers, r"^\d+$").all():
            return padded & (len(pc.unique(pc.binary_length(numbers))) == 1 or not self.few(padded))
        # 250.1 and 250.10 both come again and again.
        recurring = (self.counts > 2) & are_few
        longer = [f"{label}0" for label in self.labels.filter(recurring).to_pylist()]
        return recurring & is_in(self.labels, longer) & matches_regex(self.labels, r"\.0*[1-9]")

    def mixed(self, numeric: Mask, words: Mask) -> ColumnGuess:
        """A measurement with many words in it would become one indicator for each value."""
        found = self.as_kind("category")
        is_varied = numeric.sum() > FEW_VALUES and numeric.sum() >= words.sum() * 4
        if is_varied or (numeric.any() and (words & self.written.valid).sum() > FEW_VALUES):
            commonest = np.flatnonzero(words)[np.argsort(-self.counts[words], kind="stable")]
            found.words = self.labels.take(commonest[:2]).to_pylist()
        return found

    def numbers(self, unit: str) -> ColumnGuess:
        written = self.written
        votes = {mark: self.count(written.proves(mark)) for mark in ".,"}
        mark = _clear_winner(votes)
        values = np.abs(written.values_preferring(mark or "."))
        bare = values[written.valid & is_in(written.units, [""])]
        if unit == PERCENT_SIGN and bare.any():
            unit = FRACTION if bare.max() <= 1 and (bare % 1).any() else PERCENT
        found = self.as_kind("number", decimal=mark, unit=unit)
        found.column_format = _with_signs(found.column_format, self.labels.filter(written.valid))
        found.marks = {each for each, count in votes.items() if count}
        if not decimal_mark_override(self.name, self.settings) and written.twofold.any():
            found.twofold = self.first(written.twofold)
            # Decimals that end in 0 have a fixed length, which 850 or 45,00 would contradict.
            others = self.labels.filter(~written.twofold & (values > 0))
            found.looks_grouped = bool(
                matches_regex(self.labels.filter(written.twofold), r"0\D*$").any()
                and self.count(written.twofold) > 5 * sum(votes.values())
                and len(others)
                and not matches_regex(others, r"[.,]\d{3}").any()
            )
        return found

    def durations(self) -> ColumnGuess | None:
        forms = {form: ~np.isnan(values) for form, values in read_clock(self.labels).items()}
        used = tuple(form for form, where in forms.items() if where.any())
        if not used or not self.few(~(forms["h:mm:ss"] | forms["h:mm"])):
            return None
        return self.as_kind(
            "number", unit=next(u for u, own in DURATION_UNITS.items() if own == used)
        )

    def dates(self) -> ColumnGuess | None:
        day, month = (~np.isnan(days) for days in parse_dates(self.labels).values())
        if not (day | month).any() or not self.few(~day & ~month):
            return None
        votes = {"day": self.count(day & ~month), "month": self.count(month & ~day)}
        return self.as_kind("date", order=_clear_winner(votes))

    def add_levels(self, found: ColumnGuess) -> None:
        found.markers, told = self.markers, dict(self.reading.spellings)
        if len(self.labels) > MOST_LEVELS_COMPARED:
            found.column_format = replace(self.reading, levels=sort_levels(self.labels.to_pylist()))
            return
        counts = Counter[str]()
        for label, count in zip(self.typed.to_pylist(), self.counts.tolist(), strict=True):
            counts[label] += count
        merged, apart = merge_spellings(counts)
        merged = {label: told.get(label, told.get(level, level)) for label, level in merged.items()}
        found.apart = [labels for labels in apart if not told.keys() & set(labels)]
        spellings = tuple(pair for pair in (told | merged).items() if pair[0] != pair[1])
        found.column_format = replace(
            self.reading, levels=sort_levels(merged.values()), spellings=spellings
        )
