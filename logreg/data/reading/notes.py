"""Notes on how the columns were read, kept few however wide the file is."""

from collections.abc import Sequence

from logreg.data.reading.arrays import Ints
from logreg.data.reading.columns import Typed
from logreg.data.reading.wording import SHOWN, all_quoted, listed, on_lines, quoted
from logreg.wording import counted


def notes_on_columns(columns: Sequence[Typed], lines: Ints) -> list[str]:
    kept = [typed for typed in columns if not typed.column.left_out]
    return [*_strays(columns, lines), *_units(columns), *_spellings(kept), *_markers(kept)]


def _names(columns: Sequence[Typed]) -> str:
    return all_quoted([typed.column.name for typed in columns])


def _strays(columns: Sequence[Typed], lines: Ints) -> list[str]:
    affected = [typed for typed in columns if typed.strays]
    notes = [
        f"{quoted(typed.column.name)} holds {typed.column.kind}s, apart from "
        f"{counted(len(typed.stray_rows), 'cell')} taken as missing: "
        f"{all_quoted(typed.strays, typed.stray_kinds)}, on {on_lines(lines[typed.stray_rows])}."
        for typed in affected[:SHOWN]
    ]
    if rest := affected[SHOWN:]:
        cells = counted(sum(len(typed.stray_rows) for typed in rest), "cell")
        words = list(dict.fromkeys(word for typed in rest for word in typed.strays))
        notes.append(
            f"The same goes for {cells} in {_names(rest)}, such as {all_quoted(words[:SHOWN])}."
        )
    return notes


def _units(columns: Sequence[Typed]) -> list[str]:
    notes = []
    if percentages := [typed for typed in columns if typed.unit == "%"]:
        notes.append(f"Percentages in {_names(percentages)} were read as written: 12% is 12.")
    if amounts := [typed for typed in columns if typed.unit not in ("", "%")]:
        signs = all_quoted(list(dict.fromkeys(typed.unit for typed in amounts)))
        notes.append(f"The numbers in {_names(amounts)} were read without their {signs}.")
    return notes


def _spellings(columns: Sequence[Typed]) -> list[str]:
    affected = [typed for typed in columns if typed.respelled]
    notes = []
    for typed in affected[:SHOWN]:
        pairs = [f"{quoted(old)} as {quoted(new)}" for old, new in typed.respelled[:SHOWN]]
        notes.append(
            f"Spellings in {quoted(typed.column.name)} were merged, reading "
            f"{listed(pairs, len(typed.respelled))}."
        )
    if rest := affected[SHOWN:]:
        notes.append(f"Spellings were also merged in {_names(rest)}.")
    return notes


def _markers(columns: Sequence[Typed]) -> list[str]:
    """Among text, a marker may be a real value: NA is also North America."""
    affected = [typed for typed in columns if typed.markers]
    if not affected:
        return []
    found = list(dict.fromkeys(marker for typed in affected for marker in typed.markers))
    return [
        f"In {_names(affected)}, {all_quoted(found)} {'was' if len(found) == 1 else 'were'} taken "
        "as missing. To keep such a value, list it under Not missing (--not-missing)."
    ]
