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
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.network import Network, as_widths
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats
from hyperprior.options import DEFAULT_HIDDEN, Options
from hyperprior.tables import as_frame, find_column, has_names, numbers, require_columns

MAX_WEIGHTS = 5_000
MAX_ROWS = 100_000


@dataclass(frozen=True)
class Definition:
    data: Data
    problem: Problem
    columns: list[str]  # Every input that was given, constant ones too: the order of an array of new rows.
    rows_dropped: int
    source: str | None  # The file or built-in name, if the data came from one.


def define(X: Any, y: Any, options: Options) -> Definition:
    alpha, beta = as_hyperprior(options.alpha), as_hyperprior(options.beta)
    inputs, targets, hidden = _split(X, y, options)
    widths = as_widths(hidden if options.hidden is None else options.hidden)
    if len(inputs) > MAX_ROWS:
        raise InputError(f"There are {len(inputs):,} rows; the limit is {MAX_ROWS:,}.")
    x_values, y_values = numbers(inputs), numbers(targets)
    complete = np.isfinite(x_values).all(1) & np.isfinite(y_values).all(1)
    if complete.sum() < 2:
        empty = "".join(f" Column {name!r} is empty." for name, column in inputs.items() if column.isna().all())
        raise InputError(f"At least 2 rows without missing values are needed; there are {complete.sum()}.{empty}")
    x_values, y_values = x_values[complete], y_values[complete]

    used = np.ptp(x_values, axis=0) > 0 if options.standardize else np.ones(x_values.shape[1], bool)
    if not used.any():
        raise InputError("No input varies, so there is nothing to predict from.")
    if options.standardize and len(constant := targets.columns[np.ptp(y_values, axis=0) == 0]):
        raise InputError(f"The target {constant[0]!r} is constant, so there is nothing to fit.")
    x_values = x_values[:, used]
    network = Network(tuple(inputs.columns[used]), widths, tuple(targets.columns), options.groups)
    if network.n_weights > MAX_WEIGHTS:
        raise InputError(f"A {network} net has {network.n_weights:,} weights; the limit is {MAX_WEIGHTS:,}.")

    x_scale, y_scale = Scale.of(x_values, options.standardize), Scale.of(y_values, options.standardize)
    data = Data(network.inputs, network.targets, x_values, y_values, x_scale, y_scale)
    columns = list(inputs.columns)
    if options.test is not None:
        data = with_test(data, columns, options.test)
    problem = Problem(network, x_scale.to_model(x_values), y_scale.to_model(y_values), alpha, beta)
    return Definition(data, problem, columns, int((~complete).sum()), str(X) if isinstance(X, str | PathLike) else None)


def new_inputs(table: Any, inputs: Sequence[str], columns: Sequence[str]) -> Floats:
    """The model's inputs from new rows: by name if they have names, else by position among `columns`."""
    frame = as_frame(table, "x")
    if not has_names(table):
        if frame.shape[1] != len(columns):
            raise InputError(f"New rows need {len(columns)} columns ({', '.join(columns)}), not {frame.shape[1]}.")
        frame = frame.set_axis(list(columns), axis=1)
    return numbers(frame[require_columns(frame, inputs)])


def _split(X: Any, y: Any, options: Options) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The inputs, the targets, and the default width."""
    hidden, default_targets = DEFAULT_HIDDEN, []
    if isinstance(X, str) and X in BUILT_IN and not Path(X).is_file():
        parts, hidden = BUILT_IN[X].make(), BUILT_IN[X].hidden
        X, default_targets = pd.concat(parts, axis=1), list(parts[1].columns)
    elif isinstance(X, str | PathLike) and not Path(X).exists():
        raise InputError(f"There is no file {X}. The built-in problems are {' and '.join(BUILT_IN)}.")
    frame = as_frame(X, "x")
    if y is not None:
        targets = as_frame(y, "y")
        if options.target is not None or default_targets:
            raise InputError("Give the targets either as y or as columns of the table, not both.")
        if len(targets) != len(frame):
            raise InputError(f"X has {len(frame)} rows, but y has {len(targets)}.")
        if has_names(y) and (both := frame.columns.intersection(targets.columns)).size:
            raise InputError(f"{both[0]!r} is both an input and a target. Remove it from X.")
        return frame, targets, hidden
    wanted = [options.target] if isinstance(options.target, str) else options.target or default_targets
    if not wanted:
        raise InputError(f"Name the column to predict with --target. The columns are: {', '.join(frame.columns)}.")
    names = list(dict.fromkeys(require_columns(frame, wanted)))
    return frame.drop(columns=names + default_targets), frame[names], hidden


def with_test(data: Data, columns: list[str], test: Any) -> Data:
    """`test` is a table of inputs, perhaps with the targets, or a pair (X, y)."""
    table, targets = test if isinstance(test, tuple) else (test, None)
    if has_names(table):
        table = as_frame(table, "x")
        if targets is None and any(find_column(table, name) for name in data.targets):
            targets = table
    x = new_inputs(table, data.inputs, columns)
    y = None if targets is None else new_inputs(targets, data.targets, data.targets)
    if y is not None and len(y) != len(x):
        raise InputError(f"The test inputs have {len(x)} rows, but their targets have {len(y)}.")
    if not np.isfinite(x).all(1).any():
        raise InputError("The test table has no row without missing inputs.")
    return replace(data, test_x=x, test_y=y)
