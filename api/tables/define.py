"""From what the user gave to a posterior: choosing columns, dropping rows, standardising."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.data import Data, FarValues, Scale
from hyperprior.models.datasets import BUILT_IN
from hyperprior.models.defaults import default_hyperpriors
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.network import Network, as_widths
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats
from hyperprior.options import DEFAULT_HIDDEN, Options, as_list
from hyperprior.tables.categories import levels_of
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.files.cells import spans
from hyperprior.tables.request import Request
from hyperprior.tables.screening import far_values, is_constant, is_headed_as_identifier, summary_rows
from hyperprior.tables.selection import (
    CONSTANT,
    NOT_CHOSEN,
    ROW_NAMES,
    Selection,
    complete_rows,
    named_columns,
    select,
    varies,
)
from hyperprior.tables.sources import read_table, refuse_other_order
from hyperprior.tables.table import Column, Mask, Table

MAX_WEIGHTS = 5_000
MAX_VALUES = 100_000  # Rows × targets, for training and again for --test.
MAX_JACOBIAN = 200_000_000  # Rows × targets × weights: 1.6 GB.
_LARGEST = 1e150  # Its square is still finite.
_LARGEST_AS_GIVEN = 1e8


@dataclass(frozen=True, eq=False)
class Training:
    """The user's data, split but not yet encoded."""

    inputs: Table
    targets: dict[str, Column]
    y: Floats
    rows: Mask  # Those that are data, rather than empty or totals.
    source: str | None  # The file or built-in name, if the data came from one.
    hidden: int  # The default width.

    @cached_property
    def has_targets(self) -> Mask:
        return np.all(np.isfinite(self.y), axis=1)


@dataclass(frozen=True)
class Definition:
    data: Data
    problem: Problem
    encoding: Encoding
    left_out: dict[str, str]  # Columns that were offered and are not used, with the reason.
    rows_dropped: int
    source: str | None
    notes: tuple[str, ...] = ()  # What the user should know about their data, as sentences.
    far_values: tuple[FarValues, ...] = ()
    lines: Mapping[str, str] = field(default_factory=dict)  # Those of the file that are no rows, by what they are.


def load_table(X: Any, y: Any, options: Options) -> Training:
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
    offered = {
        name: column
        for name, column in table.columns.items()
        if column is not targets.get(name) and name not in own_targets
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
    targets = {name: column.without(totals | empty) for name, column in targets.items()}
    values = np.column_stack([column.finite_numbers() for column in targets.values()])
    inputs = replace(table, columns=offered, skipped=skipped, notes=tuple(notes))
    return Training(inputs, targets, values, ~(totals | empty), source, hidden)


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


def choose_columns(table: Training, options: Options) -> tuple[list[str], dict[str, str]]:
    """The input columns to use, and why each of the others is not."""
    selection = select(table.inputs, options, table.has_targets)
    return list(selection.used), selection.left_out


def define(table: Training, options: Options, also_complete_in: Sequence[str] = ()) -> Definition:
    """Rows are dropped if a target, an input or a column in `also_complete_in` is missing."""
    alpha, beta = (None if spec is None else as_hyperprior(spec) for spec in (options.alpha, options.beta))
    widths = as_widths(table.hidden if options.hidden is None else options.hidden)
    _refuse_past(int(table.rows.sum()) * len(table.targets), MAX_VALUES, "target values (rows × targets)")
    selection = select(table.inputs, options, table.has_targets)
    needed = selection.used
    if also_complete_in:
        wider = replace(options, inputs=list(also_complete_in), drop=None, standardize=False)
        needed = select(table.inputs, wider, table.has_targets).used | needed
    rows = complete_rows(needed, table.has_targets)
    gaps = _gaps(table, needed)
    if rows.sum() < 2:
        cause = f" Values are missing in {gaps}. An input can be left out with --drop." if gaps else ""
        raise InputError(f"At least 2 rows without missing values are needed; there are {rows.sum()}.{cause}")
    y = table.y[rows]
    for name, values in zip(table.targets, y.T, strict=True):
        if options.standardize and is_constant(values):
            raise InputError(f"The target {name!r} is constant, so there is nothing to fit.")
    encoding, left_out, category_notes = _encoding(table, selection, rows, options)

    network = Network(encoding.inputs, widths, tuple(table.targets), options.groups)
    _refuse_past(network.n_weights, MAX_WEIGHTS, f"weights in a {network} net")
    _refuse_past(network.n_weights * y.size, MAX_JACOBIAN, "rows × targets × weights")
    x = encoding.encode_columns({name: column.without(~rows) for name, column in selection.used.items()})[rows]
    if max(np.abs(x).max(), np.abs(y).max()) > _LARGEST:
        raise InputError(f"Numbers above {_LARGEST:g} are too large. If they stand for missing values, give --missing.")
    data = Data(
        network.inputs, network.targets, x, y, Scale.of(x, options.standardize), Scale.of(y, options.standardize)
    )
    test_notes: tuple[str, ...] = ()
    if options.test is not None:
        data, test_notes = with_test(data, encoding, options)
    x, y = data.x_scale.to_model(x), data.y_scale.to_model(y)
    defaults = default_hyperpriors(x, y)
    problem = Problem(network, x, y, alpha or defaults[0], beta or defaults[1])
    if not max(np.abs(problem.x).max(), np.abs(problem.y).max()) <= _LARGEST_AS_GIVEN:
        raise InputError(
            f"Numbers above {_LARGEST_AS_GIVEN:g} are too large to use as given. Let them be standardised."
        )

    numeric = [selection.used[name] for name in encoding.used if name not in encoding.categories]
    far = tuple(filter(None, (far_values(column, rows) for column in [*numeric, *table.targets.values()])))
    dropped = int((table.rows & ~rows).sum())
    notes = [
        *(each.sentence for each in far),
        *table.inputs.notes,
        *([f"Missing values cost {dropped:,} of {table.rows.sum():,} rows: {gaps}."] if dropped else []),
        *_column_notes(left_out, numeric),
        *category_notes,
        *test_notes,
    ]
    header = {"header": [table.inputs.header]} if table.inputs.header else {}
    lines = {reason: spans(numbers) for reason, numbers in (header | dict(table.inputs.skipped)).items()}
    return Definition(data, problem, encoding, left_out, dropped, table.source, tuple(notes), far, lines)


def _gaps(table: Training, inputs: Mapping[str, Column]) -> str:
    """The columns that cost rows, the worst first."""
    gaps = [(column, column.missing & table.rows) for column in table.targets.values()]
    gaps += [(column, column.missing & table.has_targets) for column in inputs.values()]
    gaps = sorted((gap for gap in gaps if gap[1].any()), key=lambda gap: -gap[1].sum())
    listed = [f"{column.name!r} ({column.places(rows)})" for column, rows in gaps[:5]]
    return ", ".join(listed) + (f" and {len(gaps) - 5} more columns" if len(gaps) > 5 else "")


def _encoding(
    table: Training, selection: Selection, rows: Mask, options: Options
) -> tuple[Encoding, dict[str, str], list[str]]:
    """How to encode those rows, the columns left out, and notes on the categories."""
    left_out, categories, notes = dict(selection.left_out), {}, []
    declared = named_columns(table.inputs, options.categorical)
    for name, column in selection.used.items():
        if name in selection.categorical:
            numbers = [each.numbers[rows] for each in selection.used.values() if each.name not in selection.categorical]
            others = None if name in declared or column.declared else np.column_stack([np.ones(rows.sum()), *numbers])
            categories[name], found = levels_of(column, rows, others, table.y[rows])
            notes += found
            if others is not None and not np.isnan(column.numbers).all():
                notes.append(f"{name!r} mixes numbers and words, and was read as categories.")
        constant = len(categories[name]) == 1 if name in categories else not varies(column, rows, False)
        if constant and options.standardize:
            left_out[name] = CONSTANT
            categories.pop(name, None)
    used = [name for name in selection.used if name not in left_out]
    if not used:
        reasons = ", ".join(f"{name} ({why})" for name, why in list(left_out.items())[:10])
        hint = f" Left out: {reasons}. Name columns with --inputs." if left_out else ""
        raise InputError(f"No input varies, so there is nothing to predict from.{hint}")
    offered = [name for name, column in table.inputs.columns.items() if name in used or not column.index]
    return Encoding(offered, used, categories, as_list(options.missing)), left_out, notes


def _column_notes(left_out: Mapping[str, str], numeric: Sequence[Column]) -> list[str]:
    notes = []
    for reason in dict.fromkeys(why for why in left_out.values() if why not in (NOT_CHOSEN, ROW_NAMES)):
        names = [repr(name) for name, why in left_out.items() if why == reason]
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
        remedy = "" if reason in (CONSTANT, "empty") else " --inputs overrides this."
        notes.append(f"Left out ({reason}): {listed}.{remedy}")
    return notes + [
        f"{column.name!r} is headed like a code, but was read as a quantity. See --categorical and --drop."
        for column in numeric
        if is_headed_as_identifier(column)
    ]


def _refuse_past(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}; the limit is {limit:,}.")


def with_test(data: Data, encoding: Encoding, options: Options) -> tuple[Data, tuple[str, ...]]:
    """The data with `options.test`: a table of inputs, perhaps with the targets, or a pair (X, y). Also notes."""
    source, given_y = options.test if isinstance(options.test, tuple) else (options.test, None)
    table = encoding.read(source, options, MAX_VALUES, borrowed=True)
    _refuse_past(table.rows * len(data.targets), MAX_VALUES, "test values (rows × targets); `predict` takes any number")
    x, y, of_targets = encoding.encode(table), None, Encoding(data.targets, data.targets, {}, encoding.missing)
    if given_y is not None:
        refuse_other_order(source, given_y)
        y = of_targets.encode(of_targets.read(given_y, options, MAX_VALUES, borrowed=True))
    elif encoding.has_names(table) and any(table.find(name) for name in data.targets):
        y = table.numbers(data.targets)
    if y is not None and len(y) != len(x):
        raise InputError(f"The test inputs have {len(x)} rows, but their targets have {len(y)}.")
    if not np.isfinite(x).all(1).any():
        raise InputError("The test table has no row without missing inputs.")
    return replace(data, test_x=x, test_y=y), table.notes
