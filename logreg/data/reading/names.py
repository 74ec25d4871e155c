"""Column names that are unique and never empty."""

import unicodedata
from collections.abc import Collection, Sequence

from logreg.data.labels import label_key
from logreg.data.reading.wording import all_quoted, listed, quoted


def tidy_name(cell: str) -> str:
    """A name that was wrapped over several lines of its cell goes on one."""
    return " ".join(part.strip() for part in unicodedata.normalize("NFC", cell).splitlines())


def name_columns(
    typed: Sequence[str], positions: Sequence[int], known: Collection[str]
) -> tuple[list[str], list[str]]:
    """The names, and notes on those made up. One that differs from a `known` name only in case
    or spacing takes that name's spelling."""
    absent = {label_key(name): name for name in known if name not in typed}
    wanted = [name if name in known else absent.pop(label_key(name), name) for name in typed]
    reserved, names = set(wanted), list[str]()
    unnamed, repeated = [], []
    copies: dict[str, int] = {}
    for name, position in zip(wanted, positions, strict=True):
        if name and name not in copies:
            copies[name] = 1
            names.append(name)
            continue
        stem = unique = name or f"column {position + 1}"
        while unique in reserved:
            copies[stem] = copies.get(stem, 1) + 1
            unique = f"{stem} ({copies[stem]})"
        reserved.add(unique)
        names.append(unique)
        if name:
            repeated.append(f"{quoted(name)} to {quoted(unique)}")
        else:
            unnamed.append(unique)
    notes = []
    if unnamed:
        which = "A column with no name is" if len(unnamed) == 1 else "Columns with no name are"
        notes.append(f"{which} called {all_quoted(unnamed)}.")
    if repeated:
        notes.append(f"Repeated column names were changed: {listed(repeated)}.")
    return names, notes
