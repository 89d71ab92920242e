"""What is in a table but is not data: totals, identifiers, constants, and stand-ins for missing values."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from hyperprior.models.data import FarValues
from hyperprior.models.types import Floats
from hyperprior.tables.files.numerals import spelt
from hyperprior.tables.kinds import disguise, is_text
from hyperprior.tables.table import Column, Mask, Table

_TOTAL = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum|summe|gesamt|totale|totaal|合计|合計)\W*")
_STATISTIC = re.compile(
    r"(?i)(all|overall|mean|average|avg|median|s[de]|std|std?\W*dev|variance|min(imum)?|max(imum)?|count|n)\W*"
)
_WITH_TOTAL = re.compile(r"(?i).*\btotals?\b.*")
_ROW_HEADING = re.compile(r"unnamed 0|index|idx|row|row ?names?|row number|no|uuid|")
_ID_HEADING = re.compile(r"(.* )?(id|identifier)|id .*|(patient|subject|sample|record|user|customer|row)id")
_COUNTER_HEADING = re.compile(
    r"(.* )?(no|nr|num|number)|obs|observation|case|subject|participant|patient|sample|record|serial"
)
_STAND_IN = re.compile(r"-?9{2,}(\.9+|\.25)?|-3276[78]|-8{3,}|-7{3,}")
_FAR = 10  # Ranges of all the other values.


def summary_rows(table: Table, unlabelled_too: bool) -> Mask:
    """Totals and averages of the other rows. A label alone may be a category, so the numbers must bear it out."""
    found, labelled = np.zeros(table.rows, bool), np.zeros(table.rows, bool)
    filled = np.flatnonzero(~table.empty_rows)
    if len(filled) < 3:
        return found
    for column in table.columns.values():
        if column.is_word.any():
            words = Counter(column.text[column.is_word])
            totals = np.isin(column.text, [word for word in words if _TOTAL.fullmatch(word)])
            labels = [
                w for w, times in words.items() if _WITH_TOTAL.match(w) or (times == 1 and _STATISTIC.fullmatch(w))
            ]
            labelled |= totals | np.isin(column.text, labels)
            found[filled[-1]] |= totals[filled[-1]] and totals.sum() == 1
    numeric = [column.numbers for column in table.columns.values() if np.isfinite(column.numbers).sum() > 2]
    if not numeric or labelled.sum() > table.rows / 2:
        return found
    values = np.column_stack(numeric)
    values = np.where(np.isfinite(values), values, np.nan)
    if labelled.any():
        found |= _borne_out(values, labelled)
    elif unlabelled_too and len(filled) > 5:
        last, others = values[filled[-1]], values[filled[:-1]]
        sums = np.isclose(last, np.nansum(others, axis=0), rtol=1e-4, atol=0)
        large = sums & (np.abs(last) > 1.5 * np.nan_to_num(np.abs(others)).max(0))
        found[filled[-1]] = large.any() and sums.sum() >= max(min(2, np.isfinite(last).sum()), 1)
    return found


def _borne_out(values: Floats, labelled: Mask) -> Mask:
    rest = np.ma.masked_invalid(values[~labelled])
    kinds = [rest.sum(0), rest.mean(0), np.ma.median(rest, 0), rest.std(0, ddof=1), rest.min(0), rest.max(0)]
    overall = np.array([np.ma.filled(each, np.nan) for each in kinds] + [rest.count(0)], float)
    rows, found, start = np.flatnonzero(labelled), np.zeros(len(values), bool), 0
    # Only sums stand among the rows. Other statistics stand below them all, where they are few.
    below = rows > np.flatnonzero(~labelled & np.isfinite(values).any(1)).max(initial=-1)
    for row, is_below in zip(rows.tolist(), below, strict=True):
        subtotal = np.nansum(values[start:row], axis=0) if row - start > 1 else overall[0]
        expected = np.vstack([overall if is_below and below.sum() == len(rows) else overall[:1], subtotal])
        matches = np.isclose(values[row], expected, rtol=5e-3, atol=0).sum(1).max()
        found[row], start = 2 * matches > np.isfinite(values[row]).sum(), row + 1
    found[rows[below]] |= found[rows[below]].any()
    # A category called "total" may match once by chance, but not every time.
    return found if 2 * found.sum() >= len(rows) else np.zeros_like(found)


def _heading(column: Column) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))).casefold()


def is_headed_as_identifier(column: Column) -> bool:
    return bool(_ID_HEADING.fullmatch(_heading(column)))


def is_identifier(column: Column) -> bool:
    """Whether it only tells rows apart: whole numbers under such a heading, or words that all differ."""
    heading, present = _heading(column), ~column.missing
    if column.is_word.any():
        distinct = len(set(column.text[present]))
        if distinct == present.sum() > 2 and is_text(column) and not disguise(column):
            return not any(word.startswith("=") for word in column.text[present])
    elif not any(pattern.fullmatch(heading) for pattern in (_ROW_HEADING, _ID_HEADING, _COUNTER_HEADING)):
        return False
    else:
        numbers = column.numbers[present]
        if not np.isfinite(numbers).all() or (numbers % 1 != 0).any():
            return False
        distinct = len(np.unique(numbers))
        if _COUNTER_HEADING.fullmatch(heading) and distinct == len(numbers) == np.ptp(numbers) + 1:
            return True
    if _ID_HEADING.fullmatch(heading):
        return bool(2 * distinct > present.sum())
    return bool(_ROW_HEADING.fullmatch(heading) and (heading or column.name == "#") and distinct == present.sum())


def is_constant(values: Floats) -> bool:
    """Whether they differ by rounding at most."""
    size, spread = np.abs(values).max(), np.ptp(values)
    if spread <= 1e-14 * size:
        return True
    if spread <= 2e-7 * size:  # One number, in single and in double precision.
        return len(np.unique(values)) <= 3 and bool((values % 1 != 0).all())
    # What is left of 0.1 + 0.2 − 0.3 is a few last bits of a number near 1, as no measurement is.
    return bool(size < 1e-14 and (values * 2.0**62 % 1 == 0).all())


def far_values(column: Column, rows: Mask) -> FarValues | None:
    """Values beyond a gap that is many times the range of all the rest, or less for codes such as −999."""
    values, counts = np.unique(column.numbers[rows], return_counts=True)
    if len(values) < 3:
        return None
    far = _beyond_a_gap(values, counts)
    coded = [end for end in (0, -1) if _STAND_IN.fullmatch(spelt(values[end]))]
    if coded and len(rest := np.delete(values, coded)) > 1:
        for end in coded:
            gap = max(rest[0] - values[end], values[end] - rest[-1])
            far[end] |= gap > (0.5 if values[end] < 0 <= rest[0] else 3) * np.ptp(rest)
    if not far.any():
        return None
    shown = [float(value) for value in values[far][:3]]
    where = column.places(rows & np.isin(column.numbers, values[far]))
    sentence = (
        f"Column {column.name!r} holds {', '.join(map(spelt, shown))}{' and more' * int(far.sum() > 3)} ({where}), "
        f"far from all its other values, which lie between {values[~far][0]:.4g} and {values[~far][-1]:.4g}. "
        f"If that stands for a missing value, give --missing {spelt(shown[0])}; if it is a slip, correct it."
    )
    return FarValues(column.name, shown, int(counts[far].sum()), sentence)


def _beyond_a_gap(values: Floats, counts: NDArray[np.int_]) -> Mask:
    total = counts.sum()
    order = np.argsort(np.abs(values - values[np.searchsorted(np.cumsum(counts), total / 2)]))
    outwards = values[order]
    low, high = np.minimum.accumulate(outwards)[:-1], np.maximum.accumulate(outwards)[:-1]
    gap = np.maximum(low - outwards[1:], outwards[1:] - high)
    most = (np.cumsum(counts[order])[:-1] >= 0.8 * total) & (np.arange(1, len(values)) >= 6)
    far = np.zeros(len(values), bool)
    if len(breaks := np.flatnonzero(most & (gap > _FAR * (high - low)))):
        far[order[breaks[0] + 1 :]] = True
    return far
