"""Which spellings are one category, and each row's category."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.tables.columns import TRUTH
from hyperprior.tables.files.numerals import number, spelt
from hyperprior.tables.table import Column, Mask

_EXACT_DIGITS = 15
# How unlikely a difference in the target must be by chance. A spelling that occurs once is most often a slip.
_CHANCE, _CHANCE_FOR_ONE_ROW = 0.01, 1e-4


def _key(text: str) -> str:
    """Stray spaces, a full stop, and the ways to write one letter, number or truth value make no new category."""
    value = TRUTH.get(text.lower(), number(text))
    if not math.isnan(value) and abs(value) < 10**_EXACT_DIGITS:
        return spelt(value)
    return " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")


def _order(level: str) -> tuple[float, str, str]:
    value = number(level)
    return math.inf if math.isnan(value) else value, level.casefold(), level


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda spelling: (-counts[spelling], spelling))


def count_categories(column: Column, rows: Mask) -> int:
    return len(set(map(_key, set(column.text[rows]))))


def levels_of(column: Column, rows: Mask, others: Floats | None, y: Floats) -> tuple[list[str], list[str]]:
    """The categories in those rows, and notes on them.

    Spellings that differ in case are merged, unless the targets tell them apart given the `others` inputs.
    With None for those, they are never merged.
    """
    text = column.text[rows]
    groups = defaultdict[str, defaultdict[str, Counter[str]]](lambda: defaultdict(Counter))
    for spelling, count in Counter(text).items():
        key = _key(spelling)
        groups[key.casefold()][key][spelling] = count

    def indicator(spellings: Counter[str]) -> Floats:
        return np.array([word in spellings for word in text], float)

    merged = {folded: sum(cases.values(), Counter[str]()) for folded, cases in groups.items()}
    levels, notes = [], []
    for folded, cases in groups.items():
        apart = sorted(map(_commonest, cases.values()))
        if len(apart) == 1 or others is None:
            levels += apart
            continue
        base = np.column_stack([others, *map(indicator, merged.values())])
        listed = f"In {column.name!r}, {' and '.join(map(repr, apart))} differ only in case"
        if _targets_differ(base, np.column_stack([indicator(each) for each in cases.values()]), y):
            levels += apart
            notes.append(f"{listed}. They were kept apart, because their targets differ.")
        else:
            levels.append(_commonest(merged[folded]))
            notes.append(f"{listed}, and were merged. --categorical {column.name!r} keeps them apart.")
    return sorted(levels, key=_order), notes


def _targets_differ(base: Floats, split: Floats, y: Floats) -> bool:
    """The F test of least squares, for adding the indicators `split` to the inputs `base`."""

    def fitted(x: Floats) -> tuple[Floats, int]:
        x = x / np.maximum(np.abs(x).max(0), 1e-300)
        weights, _, rank, _ = np.linalg.lstsq(x, y)
        return ((y - x @ weights) ** 2).sum(0) + 1e-20 * (y**2).sum(0) + 1e-300, int(rank)

    (before, rank_before), (after, rank_after) = fitted(base), fitted(np.hstack([base, split]))
    added, spare, repeated = rank_after - rank_before, len(y) - rank_after, split.sum(0).min() > 1
    if added < 1 or spare < 1:
        return bool(repeated)
    chance = fdtrc(added, spare, np.maximum(before - after, 0) / added / (after / spare)).min()
    return bool(chance < (_CHANCE if repeated else _CHANCE_FOR_ONE_ROW))


def codes_of(column: Column, levels: Sequence[str]) -> NDArray[np.int_]:
    """Each row's place among the levels, or −1 where it is missing."""
    keys = [_key(level) for level in levels]
    folded = [key.casefold() for key in keys]
    codes: dict[str, int] = {}
    for row in np.flatnonzero(~column.empty).tolist():
        if (word := column.text[row]) in codes:
            continue
        if word in levels:
            codes[word] = levels.index(word)
        elif column.marked[row]:
            codes[word] = -1
        elif (key := _key(word)) in keys:
            codes[word] = keys.index(key)
        elif folded.count(key.casefold()) == 1:
            codes[word] = folded.index(key.casefold())
        else:
            raise InputError(f"{column.holds(row)}, a category that was not in training: {', '.join(levels)}.")
    return np.where(column.empty, -1, np.array([codes.get(word, -1) for word in column.text], int))
