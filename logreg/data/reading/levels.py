"""A text column's levels: one for labels that mean the same, spelled the commonest way."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from logreg.data.labels import label_key
from logreg.data.reading.arrays import Floats, Ints, Texts, distinct, matches, texts

# Single-spaced ASCII that cannot be a number: its key is simply its lower case.
_ORDINARY = r"^[!-~]+(?: [!-~]+)*$"
_NUMBER_LIKE = r"^[-+]?[\d.]+(?:[eE][-+]?\d+)?$"


@dataclass(frozen=True, eq=False)
class Levels:
    names: tuple[str, ...]
    positions: Floats  # each label's place in `names`
    respelled: list[tuple[str, str]]  # a label, and the level that it joined


def find_levels(labels: Texts, counts: Ints, missing_keys: set[str]) -> Levels:
    """`labels` are trimmed and may repeat; `counts` says how many cells hold each."""
    spellings, spelling_of = distinct(pc.utf8_normalize(labels, "NFC"))
    counts = np.bincount(spelling_of, counts, len(spellings)).astype(np.int64)
    keys, key_of = distinct(_keys(spellings))

    # Ties go to the first by code point, so that the order of the rows does not matter.
    rank = pc.rank(spellings).to_numpy()
    order = np.lexsort((rank, -counts, key_of))
    commonest = order[np.unique(key_of[order], return_index=True)[1]]

    kept = np.flatnonzero(~pc.is_in(keys, texts(list(missing_keys))).to_numpy(False))
    if matches(keys.take(kept), _NUMBER_LIKE).all() and (values := _numbers(keys.take(kept))):
        kept = kept[np.argsort(values, kind="stable")]
    else:
        kept = kept[np.argsort(rank[commonest[kept]])]
    positions = np.full(len(keys), np.nan)
    positions[kept] = np.arange(len(kept))

    others = np.flatnonzero(commonest[key_of] != np.arange(len(spellings)))
    joined = spellings.take(commonest[key_of[others]]).to_pylist()
    return Levels(
        names=tuple(spellings.take(commonest[kept]).to_pylist()),
        positions=positions[key_of[spelling_of]],
        respelled=list(zip(spellings.take(others).to_pylist(), joined, strict=True)),
    )


def _keys(spellings: Texts) -> Texts:
    """`label_key` of each, without a Python call for each of a million identifiers."""
    keys = pc.ascii_lower(spellings)
    unusual = ~matches(spellings, _ORDINARY) | matches(spellings, _NUMBER_LIKE)
    if unusual.any():
        exact = [label_key(label) for label in spellings.filter(unusual).to_pylist()]
        keys = pc.replace_with_mask(keys, unusual, texts(exact))
    # “yes.” is “yes” where the column has both.
    if matches(keys, r"\pL\.$").any():
        short = pc.replace_substring_regex(keys, r"(\pL)\.$", r"\1")
        keys = pc.if_else(pc.is_in(short, keys), short, keys)
    return keys


def _numbers(keys: Texts) -> list[float] | None:
    try:
        return [float(key) for key in keys.to_pylist()]
    except ValueError:
        return None
