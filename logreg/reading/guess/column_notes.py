"""What to tell the user about how each column was read, and what to offer instead."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from logreg.common.formatting import Remark, counted, listed, on_lines, quote_excerpt, quoted
from logreg.common.notes import Action, Note
from logreg.reading.arrays import Floats, Ints, StringArray, factorize
from logreg.reading.guess.columns import ColumnGuess
from logreg.reading.guess.missing_codes import find_suspect
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.parse.cells import CellFault, ParsedCells
from logreg.reading.parse.dates import ORDERS
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import FRACTION, PERCENT, PERCENT_SIGN
from logreg.reading.table import Column

SHOWN = 5
UNITS = {
    PERCENT_SIGN: "percentages: 12% is 12",
    PERCENT: "percentages: 12% and a bare 12 are both 12",
    FRACTION: "fractions: 12% is 0.12",
    **{form: f"{form}, and counted in minutes" for form in DURATION_UNITS},
    "h:mm": Remark("h:mm, and counted in minutes. If it is mm:ss, make that its unit", "units"),
}


class ColumnNote(NamedTuple):
    column: str
    topic: str
    sentence: str
    offers: Sequence[Action] = ()


def gathered(
    notes: list[ColumnNote], left_out: Collection[str]
) -> tuple[list[str], tuple[Action, ...]]:
    """Kept few however wide the file is."""
    topics = defaultdict(list)
    for note in notes:
        # How identifiers and free text are spelled is of no interest.
        if note.column not in left_out or note.topic not in ("spellings", "apart", "markers"):
            topics[note.topic].append(note)
    sentences, offers = [], []
    for alike in topics.values():
        sentences += [note.sentence for note in alike[:SHOWN]]
        offers += [offer for note in alike[:SHOWN] for offer in note.offers]
        if rest := [note.column for note in alike[SHOWN:]]:
            sentences[-1] += f" Similar notes apply to {quoted(rest, 20)}."
    return sentences, tuple(offers)


def describe(
    found: ColumnGuess, cells: StringArray, parsed: ParsedCells, lines: Ints
) -> tuple[Column, list[ColumnNote]]:
    name, own, reading = found.name, quote_excerpt(found.name), found.column_format
    notes, left_out, unusable = list(_decisions(found, parsed.values)), None, None
    if reading.kind == "date" and (twofold := parsed.faults == CellFault.AMBIGUOUS).any():
        left_out = "it holds dates, and nothing shows whether the day or the month comes first"
        unusable = Remark(
            f"In {own}, {quote_excerpt(cells[int(twofold.argmax())].as_py())} may have its day or its "
            "month first. To use the column, set its date order.",
            "date_orders",
        )
        offers = [
            Action(Note.verbatim(f"read the {o} first"), {"date_orders": [(name, o)]}, column=name)
            for o in ORDERS
        ]
        notes.append(ColumnNote(name, "order", unusable, offers))
    elif (unread := parsed.faults > 0).any():
        strays = listed(map(quote_excerpt, factorize(cells.filter(unread))[0][:SHOWN].to_pylist()))
        sentence = (
            f"{own} holds {reading.kind}s, apart from {counted(int(unread.sum()), 'cell')} taken "
            f"as missing, such as {strays}, on {on_lines(lines[unread])}."
        )
        notes.append(ColumnNote(name, "strays", sentence))
    if found.words:
        left_out = f"it mixes numbers with text such as {listed(map(quote_excerpt, found.words))}"
    markers = tuple(found.markers)
    return Column(
        name, reading.kind, parsed.values, reading.levels, left_out, unusable, markers
    ), notes


def _decisions(found: ColumnGuess, values: Floats) -> Iterator[ColumnNote]:
    name, own, reading = found.name, quote_excerpt(found.name), found.column_format

    def keep(what: str, markers: list[str]) -> list[Action]:
        pairs = [(name, marker) for marker in markers]
        return [Action(Note.verbatim(f"keep {what}"), {"not_missing_in": pairs}, column=name)]

    if found.assumed:
        how = "a comma between thousands" if reading.thousands else "a decimal point"
        sentence = f"In {own}, {quote_excerpt(found.twofold or '')} is read with {how}."
        offer = Action(Note("read a decimal comma"), {"decimals": [(name, ",")]}, column=name)
        advice = Remark("If that is wrong, set the decimal mark.", "decimal")
        yield ColumnNote(name, "decimal", f"{sentence} " + advice, [offer])
    if reading.unit:
        how = UNITS.get(reading.unit, f"numbers in {quote_excerpt(reading.unit)}")
        yield ColumnNote(name, f"unit {reading.unit}", f"{own} is read as " + how + ".")
    if pairs := [
        f"{quote_excerpt(a)} is read as {quote_excerpt(b)}" for a, b in reading.replacements.items()
    ]:
        sentence = Remark(f"In {own}, {listed(pairs, SHOWN)}. That can be changed.", "spellings")
        yield ColumnNote(name, "spellings" if reading.levels else "limits", sentence)
    if found.codes:
        sentence = f"In {own}, each {listed(found.codes)} is taken as a code for missing,"
        advice = Remark("being far outside the other values. It can be kept.", "not_missing_in")
        yield ColumnNote(
            name, "codes", f"{sentence} " + advice, keep(listed(found.codes), found.codes)
        )
    if reading.kind == "number" and (suspect := find_suspect(values)) is not None:
        value, rows = number_label(suspect), counted(int((values == suspect).sum()), "row")
        sentence = f"{own} is {value} in {rows}, apart from its other values."
        advice = Remark("If that stands for “not known”, mark it as missing.", "missing_in")
        offer = Action(
            Note.verbatim(f"mark {value} as missing"), {"missing_in": [(name, value)]}, column=name
        )
        if suspect not in map(label_to_number, reading.not_missing):
            yield ColumnNote(name, "suspect", f"{sentence} " + advice, [offer])
    if found.words:
        sentence = (
            f"To use {own} as numbers, give its other cells a value, or mark those that stand for "
            "“not known” as missing."
        )
        yield ColumnNote(name, "words", Remark(sentence, "spellings", "missing_in"))
    if found.like_codes:
        sentence = (
            f"{own} is read as categories, as {quote_excerpt(found.like_codes)} looks like a code."
        )
        offer = Action(Note("read as numbers"), {"numeric": [name]}, column=name)
        yield ColumnNote(
            name, "like codes", Remark(f"{sentence} It can be read as numbers.", "numeric"), [offer]
        )
    elif found.apart:
        sentence = f"In {own}, {quoted(found.apart[0])} are kept apart, as they may be codes."
        merges = [(name, label, group[0]) for group in found.apart for label in group[1:]]
        offer = Action(Note("merge the spellings"), {"spellings": merges}, column=name)
        yield ColumnNote(
            name, "apart", Remark(f"{sentence} They can be merged.", "spellings"), [offer]
        )
    # Among text, a marker may be a real value: NA is also North America.
    if reading.levels and (usual := [m for m in found.markers if m not in reading.missing]):
        sentence = (
            f"In {own}, {quoted(usual)} {'is' if len(usual) == 1 else 'are'} taken as missing."
        )
        advice = Remark("Such a value can be kept.", "not_missing_in")
        yield ColumnNote(
            name, "markers", f"{sentence} " + advice, keep("the marker as a value", usual)
        )
