"""The user's table, split into inputs, targets and weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.datasets import BUILT_IN
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.options import DEFAULT_HIDDEN, Options, as_list
from hyperprior.tables.request import Request
from hyperprior.tables.screening import summary_rows
from hyperprior.tables.selection import (
    named_columns,
)
from hyperprior.tables.sources import read_table, refuse_other_order
from hyperprior.tables.table import Column, Mask, Table
from hyperprior.tables.targets import class_codes, class_column, classes_of, halved, wants_classes, weight_column

MAX_WEIGHTS = 5_000
MAX_VALUES = 100_000  # Rows × targets, for training and again for --test.


@dataclass(frozen=True, eq=False)
class Training:
    """The user's data, split but not yet encoded."""

    inputs: Table
    targets: dict[str, Column]
    y: Floats
    rows: Mask  # Those that are data, rather than empty or totals.
    source: str | None  # The file or built-in name, if the data came from one.
    hidden: int  # The default width.
    of_classes: bool = False  # The one target holds classes, and `y` their codes.
    declared: bool = False  # --categorical names it.
    weights: Column | None = None

    @cached_property
    def has_targets(self) -> Mask:
        return np.isfinite(self.y).all(1) & (self.weights is None or ~self.weights.missing)


def load_table(X: Any, y: Any, options: Options, simulated: bool = False) -> Training:
    """`simulated` says that the targets' values will not be used."""
    source, hidden, own_targets = str(X) if isinstance(X, str | PathLike) else None, DEFAULT_HIDDEN, []
    if source in BUILT_IN and not Path(X).is_file():
        parts, hidden = BUILT_IN[source].make(), BUILT_IN[source].hidden
        X, own_targets = pd.concat(parts, axis=1), list(parts[1].columns)
    elif source is not None and not Path(X).exists():
        raise InputError(f"There is no file {X}. The built-in problems are {' and '.join(BUILT_IN)}.")
    wanted = as_list(options.target) or own_targets
    if wanted and y is not None:
        raise InputError("Give the targets either as y or as columns of the table, not both.")
    most_columns = MAX_WEIGHTS if options.inputs is None and options.drop is None else None
    table = read_table(X, "x", Request(options, tuple(wanted), most_rows=MAX_VALUES, most_columns=most_columns))
    if y is not None:
        refuse_other_order(X, y)
        table, targets = _paired(table, read_table(y, "y", Request(options, borrowed=True, most_rows=MAX_VALUES)))
    elif wanted:
        targets = {column.name: column for column in map(table.require, wanted)}
    else:
        raise InputError(f"Name the column to predict with --target. {table.listing()}")
    weights = None if options.weights is None else weight_column(options.weights, table)
    if weights and targets.get(weights.name) is weights:
        raise InputError(f"{weights.name!r} cannot be both a target and the weights.")
    offered = {
        name: column
        for name, column in table.columns.items()
        if column is not targets.get(name) and column is not weights and name not in own_targets
    }
    whole = replace(table, columns={str(at): each for at, each in enumerate([*offered.values(), *targets.values()])})
    empty, skipped, notes = whole.empty_rows if y is None else table.empty_rows, dict(table.skipped), list(table.notes)
    totals = summary_rows(whole, unlabelled_too=True) if table.named or source else np.zeros(table.rows, bool)
    first = next(iter(whole.columns.values()))
    if totals.any():
        notes.append(f"Left out as totals or averages of the other rows: {first.places(totals)}.")
    for reason, rows in (("totals", totals), ("empty", empty)):
        if rows.any() and first.lines is not None:
            skipped[reason] = first.lines[rows].tolist()
    unused = totals | empty
    if weights and (weightless := (weights.numbers == 0) & ~unused).any():
        notes.append(f"Left out for a weight of 0: {first.places(weightless)}.")
        unused = unused | weightless
    targets = {name: column.without(unused) for name, column in targets.items()}
    wanted_classes = wants_classes(options.likelihood)
    if simulated and wanted_classes:
        targets = {name: halved(column) for name, column in list(targets.items())[:1]}
    everything = replace(table, columns={**table.columns, **targets})
    declared = bool(named_columns(everything, options.categorical) & set(targets))
    if classes := class_column(targets, table, wanted_classes, declared):
        targets, values = {classes.name: classes}, class_codes(classes, classes_of(classes, ~classes.missing, True)[0])
    else:
        values = np.column_stack([column.finite_numbers() for column in targets.values()])
    inputs = replace(table, columns=offered, skipped=skipped, notes=tuple(notes))
    return Training(inputs, targets, values, ~unused, source, hidden, bool(classes), declared, weights)


def for_inputs(table: Training, options: Options) -> Options:
    """With the target taken out of --categorical."""
    if not table.declared:
        return options
    everything = replace(table.inputs, columns={**table.inputs.columns, **table.targets})
    return replace(options, categorical=sorted(named_columns(everything, options.categorical) - set(table.targets)))


def _paired(inputs: Table, targets: Table) -> tuple[Table, dict[str, Column]]:
    if inputs.rows != targets.rows:
        inputs, targets = inputs.only(~inputs.empty_rows), targets.only(~targets.empty_rows)
    if inputs.rows != targets.rows:
        raise InputError(f"X has {inputs.rows} rows, but y has {targets.rows}.")
    columns = {name: column for name, column in targets.columns.items() if name and not column.index}
    if not columns:
        raise InputError("y has no columns.")
    if targets.named and (both := [name for name in columns if name in inputs.columns]):
        raise InputError(f"{both[0]!r} is both an input and a target. Remove it from X.")
    return inputs, columns
