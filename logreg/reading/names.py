"""These functions give every column a unique name."""

from collections.abc import Collection, Sequence

from logreg.reading.labels import normalize_label


def default_names(count: int) -> list[str]:
    """Return x1, x2, …, the names of the columns of a file that has no header."""
    return [f"x{position + 1}" for position in range(count)]


def make_unique_names(typed: Sequence[str], known: Collection[str] = ()) -> list[str]:
    """Return a unique, non-empty name for each of the names that are `typed` in a header.

    An empty name becomes "column 3", and a second "age" becomes "age (2)". A name that differs
    from one of the `known` names only in case or spacing is replaced by that known name.
    """
    unmatched = {normalize_label(name): name for name in known if name not in typed}
    wanted = [
        name if name in known else unmatched.pop(normalize_label(name), name) for name in typed
    ]
    reserved = set(wanted)
    copy_counts: dict[str, int] = {}
    names = []
    for position, name in enumerate(wanted):
        stem = name or f"column {position + 1}"
        unique = stem
        # The first column with a typed name keeps it. Any other must avoid all reserved names.
        while unique in reserved and (not name or stem in copy_counts):
            copy_counts[stem] = copy_counts.get(stem, 1) + 1
            unique = f"{stem} ({copy_counts[stem]})"
        copy_counts.setdefault(stem, 1)
        reserved.add(unique)
        names.append(unique)
    return names
