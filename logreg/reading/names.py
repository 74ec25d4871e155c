import re
from collections.abc import Collection, Sequence

from logreg.reading.labels import normalize_label


def name_to_words(name: str) -> str:
    """ "PassengerId" and "passenger_id" are both "passenger id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|[#°№]", spaced.lower()))


def make_unique_names(typed: Sequence[str], known: Collection[str] = ()) -> list[str]:
    """Never empty. One that differs from a `known` name only in case or spacing becomes that."""
    absent = {normalize_label(name): name for name in known if name not in typed}
    wanted = [name if name in known else absent.pop(normalize_label(name), name) for name in typed]
    reserved, names, copies = set(wanted), list[str](), dict[str, int]()
    for position, name in enumerate(wanted):
        stem = unique = name or f"column {position + 1}"
        while unique in reserved and (not name or stem in copies):
            copies[stem] = copies.get(stem, 1) + 1
            unique = f"{stem} ({copies[stem]})"
        copies.setdefault(stem, 1)
        reserved.add(unique)
        names.append(unique)
    return names
