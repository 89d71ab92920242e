"""From what the user gave to a posterior: choosing columns, dropping rows, standardising."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.data import Data, Scale
from hyperprior.models.datasets import BUILT_IN
from hyperprior.models.defaults import default_hyperpriors
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.network import Network, as_widths
from hyperprior.models.problem import Problem
from hyperprior.options import DEFAULT_HIDDEN, Options
from hyperprior.tables.encoding import Encoding, holds_row_names, is_categorical, levels_of
from hyperprior.tables.frames import as_frame, find_column, listing, named, numbers, require_columns

MAX_WEIGHTS = 5_000
MAX_VALUES = 100_000  # Rows × targets, for training and again for --test.
MAX_JACOBIAN = 200_000_000  # Rows × targets × weights: 1.6 GB.
_LARGEST_AS_GIVEN = 1e8


@dataclass(frozen=True)
class Table:
    """The user's data, split but not yet encoded."""

    inputs: pd.DataFrame
    targets: pd.DataFrame
    source: str | None  # The file or built-in name, if the data came from one.
    hidden: int  # The default width.
    first_column: str


@dataclass(frozen=True)
class Definition:
    data: Data
    problem: Problem
    encoding: Encoding
    left_out: dict[str, str]  # Columns that were offered and are not used, with the reason.
    rows_dropped: int
    source: str | None
    notes: tuple[str, ...] = ()  # What the user should know about their data, as sentences.


def load_table(X: Any, y: Any, options: Options) -> Table:
    source, hidden, own_targets = str(X) if isinstance(X, str | PathLike) else None, DEFAULT_HIDDEN, []
    if source in BUILT_IN and not Path(X).is_file():
        parts, hidden = BUILT_IN[source].make(), BUILT_IN[source].hidden
        X, own_targets = pd.concat(parts, axis=1), list(parts[1].columns)
    elif source is not None and not Path(X).exists():
        raise InputError(f"There is no file {X}. The built-in problems are {' and '.join(BUILT_IN)}.")
    wanted = [str(name) for name in np.ravel([] if options.target is None else options.target)] or own_targets
    frame = as_frame(X, "x", wanted)
    if y is not None:
        targets = as_frame(y, "y")
        if wanted:
            raise InputError("Give the targets either as y or as columns of the table, not both.")
        if len(targets) != len(frame):
            raise InputError(f"X has {len(frame)} rows, but y has {len(targets)}.")
        if named(targets) and (both := frame.columns.intersection(targets.columns)).size:
            raise InputError(f"{both[0]!r} is both an input and a target. Remove it from X.")
        return Table(frame, targets, source, hidden, next(iter(frame.columns), ""))
    if not wanted:
        raise InputError(f"Name the column to predict with --target. {listing(frame)}")
    names = list(dict.fromkeys(require_columns(frame, wanted)))
    return Table(frame.drop(columns=names + own_targets), frame[names], source, hidden, next(iter(frame.columns), ""))


def choose_columns(table: Table, options: Options) -> tuple[list[str], dict[str, str]]:
    """The input columns to use, and why each of the others is not."""
    frame = table.inputs
    dropped, chosen = (require_columns(frame, _split_names(frame, given)) for given in (options.drop, options.inputs))
    left_out = {}
    for name, column in frame.items():
        if name in dropped or (options.inputs is not None and name not in chosen):
            left_out[str(name)] = "not chosen"
        elif name not in chosen and holds_row_names(column, first=name == table.first_column):
            left_out[str(name)] = "row names"
    return [name for name in frame.columns if name not in left_out], left_out


def _split_names(frame: pd.DataFrame, given: str | Sequence[str] | None) -> list[str]:
    """Names may come one at a time or joined by commas, unless that is itself a column's name."""
    items = [str(item) for item in np.ravel([] if given is None else given)]
    return [name for item in items for name in ([item] if find_column(frame, item) else item.split(","))]


def define(table: Table, options: Options, also_complete_in: Sequence[str] = ()) -> Definition:
    """Rows are dropped if a target, an input or a column in `also_complete_in` is missing."""
    alpha, beta = (None if spec is None else as_hyperprior(spec) for spec in (options.alpha, options.beta))
    widths = as_widths(table.hidden if options.hidden is None else options.hidden)
    _refuse_past(table.targets.size, MAX_VALUES, "target values (rows × targets)")
    used, left_out = choose_columns(table, options)
    y, text = numbers(table.targets), [name for name in used if is_categorical(table.inputs[name])]
    numbers(table.inputs[[name for name in used if name not in text]])  # Errors name rows as the user counts them.

    present = table.inputs[list(dict.fromkeys([*used, *also_complete_in]))].notna()
    complete = present.all(axis=1).to_numpy() & np.isfinite(y).all(1)
    if complete.sum() < 2:
        empty = "".join(
            f" Column {name!r} is empty: leave it out with --drop." for name in present.columns[~present.any()]
        )
        raise InputError(f"At least 2 rows without missing values are needed; there are {complete.sum()}.{empty}")
    rows, y = table.inputs[complete], y[complete]
    encoding = Encoding(list(rows.columns), used, {name: levels_of(rows[name]) for name in text})
    if options.standardize:
        if len(constant := table.targets.columns[np.ptp(y, axis=0) == 0]):
            raise InputError(f"The target {constant[0]!r} is constant, so there is nothing to fit.")
        for name in used:
            if len(encoding.categories[name]) == 1 if name in text else np.ptp(numbers(rows[[name]])) == 0:
                left_out[name] = "constant"
        used = [name for name in used if name not in left_out]
        encoding = Encoding(encoding.columns, used, {name: encoding.categories[name] for name in text if name in used})
    if not used:
        raise InputError("No input varies, so there is nothing to predict from.")

    network = Network(encoding.inputs, widths, tuple(table.targets.columns), options.groups)
    _refuse_past(network.n_weights, MAX_WEIGHTS, f"weights in a {network} net")
    _refuse_past(network.n_weights * y.size, MAX_JACOBIAN, "rows × targets × weights")
    x = encoding.encode(rows)
    data = Data(
        network.inputs, network.targets, x, y, Scale.of(x, options.standardize), Scale.of(y, options.standardize)
    )
    if options.test is not None:
        data = with_test(data, encoding, options.test)
    x, y = data.x_scale.to_model(x), data.y_scale.to_model(y)
    defaults = default_hyperpriors(x, y)
    problem = Problem(network, x, y, alpha or defaults[0], beta or defaults[1])
    if not max(np.abs(problem.x).max(), np.abs(problem.y).max()) <= _LARGEST_AS_GIVEN:
        raise InputError(
            f"Numbers above {_LARGEST_AS_GIVEN:g} are too large to use as given. Let them be standardised."
        )
    return Definition(data, problem, encoding, left_out, int((~complete).sum()), table.source)


def _refuse_past(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}; the limit is {limit:,}.")


def with_test(data: Data, encoding: Encoding, test: Any) -> Data:
    """`test` is a table of inputs, perhaps with the targets, or a pair (X, y)."""
    table, targets = test if isinstance(test, tuple) else (test, None)
    table = as_frame(table, "x", encoding.used)
    _refuse_past(len(table) * len(data.targets), MAX_VALUES, "test values (rows × targets); `predict` takes any number")
    by_name = named(table) or set(encoding.used) | set(data.targets) <= set(table.columns)
    if targets is None and by_name and any(find_column(table, name) for name in data.targets):
        targets = table
    x = encoding.encode(table)
    y = None if targets is None else Encoding(data.targets, data.targets, {}).encode(targets)
    if y is not None and len(y) != len(x):
        raise InputError(f"The test inputs have {len(x)} rows, but their targets have {len(y)}.")
    if not np.isfinite(x).all(1).any():
        raise InputError("The test table has no row without missing inputs.")
    return replace(data, test_x=x, test_y=y)
