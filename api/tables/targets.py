"""What the target columns hold, classes or numbers, and what weight each row has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hyperprior.models.data import TRANSFORMS
from hyperprior.models.errors import InputError
from hyperprior.models.likelihoods.categorical import Categorical
from hyperprior.models.likelihoods.spelling import as_likelihood
from hyperprior.models.types import Floats
from hyperprior.options import Options
from hyperprior.tables.categories import codes_of, count_categories, levels_of
from hyperprior.tables.columns import of_numbers
from hyperprior.tables.kinds import MAX_CATEGORIES, as_categories, disguise, is_text
from hyperprior.tables.table import Column, Mask, Table

_WIDEST_WEIGHTS = 1e12


def wants_classes(likelihood: str | None) -> bool | None:
    """None if the data are to decide."""
    return None if likelihood is None else isinstance(as_likelihood(likelihood), Categorical)


def class_column(targets: Mapping[str, Column], table: Table, wanted: bool | None, declared: bool) -> Column | None:
    """The target, if it holds classes. Text, truth values and 0/1 do, unless the user says otherwise."""
    worded = [each for each in targets.values() if (each.declared or is_text(each)) and not disguise(each)]
    column = next(iter(worded or targets.values()))
    if wanted is False:
        if worded and column.is_word.any():
            raise InputError(f"{column.holds(int(column.is_word.argmax()))}. Classes need --likelihood categorical.")
        return None
    binary = len(targets) == 1 and not column.is_word.any() and set(column.numbers[~column.missing]) == {0, 1}
    if not (wanted or declared or worded or binary):
        return None
    if len(targets) > 1:
        raise InputError(f"Classes are predicted one target at a time. Make {column.name!r} the only target.")
    count, present = count_categories(column, ~column.missing), int((~column.missing).sum())
    if count > MAX_CATEGORIES or (count > 10 and 2 * count > present):
        raise InputError(
            f"The target {column.name!r} has {count:,} different values in {present:,} rows: too many for classes. "
            f"The limit is {MAX_CATEGORIES}, and most must occur more than once."
        )
    return as_categories(column, table, declared or not column.is_word.any()) or column


def halved(column: Column) -> Column:
    """Two classes in place of measurements, for a job that simulates its own targets."""
    if column.is_word.any() or count_categories(column, ~column.missing) <= 10:
        return column
    return replace(
        column, cells=None, numbers=np.where(column.missing, np.nan, column.numbers > np.nanmedian(column.numbers))
    )


def classes_of(column: Column, rows: Mask, declared: bool) -> tuple[tuple[str, ...], list[str]]:
    """Those in the rows, in sorted order, and notes on them. Unless `declared`, case makes no new class."""
    count = int(rows.sum())
    levels, notes = levels_of(
        column, rows, None if declared or column.declared else np.ones((count, 1)), np.zeros((count, 1))
    )
    return tuple(levels), notes


def class_codes(column: Column, classes: Sequence[str]) -> Floats:
    codes = codes_of(column, classes)
    return np.where(codes < 0, np.nan, codes)[:, None]


def transformed(y: Floats, names: Sequence[str], transform: str | None) -> Floats:
    if transform is None:
        return y
    with np.errstate(all="ignore"):
        values = TRANSFORMS[transform].forward(y)
    for name, given, lost in zip(names, y.T, (np.isfinite(y) & ~np.isfinite(values)).T, strict=True):
        if lost.any():
            raise InputError(
                f"The target {name!r} goes down to {np.nanmin(given):g}, which has no {transform}. "
                "--transform cbrt takes any number."
            )
    return values


def weight_column(given: Any, table: Table) -> Column:
    """`given` is the name of a column, or the weights themselves."""
    if isinstance(given, str | int):
        column = table.require(str(given))
    else:
        try:
            column = of_numbers("", np.array(given, float).reshape(table.rows), Options())
        except (TypeError, ValueError) as error:
            raise InputError(
                f"weights must name a column, or be one number for each of the {table.rows} rows."
            ) from error
    values = column.finite_numbers()
    if (values < 0).any():
        raise InputError(f"{column.holds(int((values < 0).argmax()))}, but a weight cannot be negative.")
    if len(positive := values[values > 0]) and positive.max() > _WIDEST_WEIGHTS * positive.min():
        raise InputError(f"The weights span more than a factor of {_WIDEST_WEIGHTS:g}. Give the least a weight of 0.")
    return column
