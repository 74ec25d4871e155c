"""A text column's levels: one for labels that mean the same, spelled the commonest way."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from logreg.data.labels import label_key
from logreg.data.reading.arrays import Floats, Ints, Texts, among, distinct, mask, matches, texts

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
    if not mask(pc.string_is_ascii(labels)).all():
        labels = texts([unicodedata.normalize("NFC", label) for label in labels.to_pylist()])
    # Sorted first, so that ties go by code point and not by the order of the rows.
    spellings, spelling_of = _sorted_distinct(labels)
    counts = np.bincount(spelling_of, counts, len(spellings)).astype(np.int64)
    all_keys = _keys(spellings)
    if all_keys.equals(spellings):
        keys, key_of = spellings, np.arange(len(spellings))
    else:
        keys, key_of = distinct(all_keys)
    order = np.lexsort((-counts, key_of))
    commonest = order[np.unique(key_of[order], return_index=True)[1]]

    kept = np.flatnonzero(~among(keys, list(missing_keys)))
    values = _numbers(keys.take(kept))
    kept = kept[np.argsort(commonest[kept] if values is None else values, kind="stable")]
    positions = np.full(len(keys), np.nan)
    positions[kept] = np.arange(len(kept))

    others = np.flatnonzero(commonest[key_of] != np.arange(len(spellings)))
    joined = spellings.take(commonest[key_of[others]]).to_pylist()
    return Levels(
        names=tuple(spellings.take(commonest[kept]).to_pylist()),
        positions=positions[key_of[spelling_of]],
        respelled=list(zip(spellings.take(others).to_pylist(), joined, strict=True)),
    )


def _sorted_distinct(labels: Texts) -> tuple[Texts, Ints]:
    order = pc.sort_indices(labels).to_numpy()
    in_order = labels.take(order)
    new = np.ones(len(labels), bool)
    new[1:] = mask(pc.not_equal(in_order[1:], in_order[:-1]))
    positions = np.empty(len(labels), np.int64)
    positions[order] = np.cumsum(new) - 1
    return in_order.filter(new), positions


def _keys(spellings: Texts) -> Texts:
    """`label_key` of each, without a Python call for each of a million identifiers."""
    keys = pc.ascii_lower(spellings)
    unusual = ~matches(spellings, _ORDINARY) | matches(spellings, _NUMBER_LIKE)
    if unusual.any():
        exact = [label_key(label) for label in spellings.filter(unusual).to_pylist()]
        keys = pc.replace_with_mask(keys, unusual, texts(exact))
    # “yes.” is “yes” where the column has both.
    if mask(pc.ends_with(keys, ".")).any():
        short = pc.utf8_rtrim(keys, ".")
        keys = pc.if_else(pc.is_in(short, keys), short, keys)
    return keys


def _numbers(keys: Texts) -> list[float] | None:
    if not matches(keys, _NUMBER_LIKE).all():
        return None
    try:
        return [float(key.as_py()) for key in keys]
    except ValueError:
        return None
