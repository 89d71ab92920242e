"""From what the user gave to a posterior: choosing columns, dropping rows, standardising."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hyperprior.models.activations import ACTIVATIONS
from hyperprior.models.data import Data, FarValues, Scale
from hyperprior.models.defaults import default_hyperpriors
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import as_hyperprior
from hyperprior.models.likelihoods.spelling import as_likelihood
from hyperprior.models.network import Network, as_widths
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats
from hyperprior.options import JOB_DEFAULTS, Options, as_list
from hyperprior.tables.categories import levels_of
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.files.cells import spans
from hyperprior.tables.screening import far_values, is_constant, is_headed_as_identifier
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
from hyperprior.tables.sources import refuse_other_order
from hyperprior.tables.table import Column, Mask
from hyperprior.tables.targets import (
    class_codes,
    classes_of,
    transformed,
)
from hyperprior.tables.training import MAX_VALUES, MAX_WEIGHTS, Training, for_inputs

MAX_JACOBIAN = 200_000_000  # Rows × outputs × weights: 1.6 GB.
_LARGEST = 1e150  # Its square is still finite.
_LARGEST_AS_GIVEN = 1e8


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


def choose_columns(table: Training, options: Options) -> tuple[list[str], dict[str, str]]:
    """The input columns to use, and why each of the others is not."""
    selection = select(table.inputs, for_inputs(table, options), table.has_targets)
    return list(selection.used), selection.left_out


def define(table: Training, options: Options, also_complete_in: Sequence[str] = ()) -> Definition:
    """Rows are dropped if a target, an input or a column in `also_complete_in` is missing."""
    options = for_inputs(table, options)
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
    y, classes, class_notes = _targets(table, rows, options)
    likelihood = as_likelihood(options.likelihood or ("categorical" if classes else "gaussian"), classes)
    encoding, left_out, category_notes = _encoding(table, selection, rows, options)
    row_weights = None
    if table.weights:
        unit = float(table.weights.numbers[rows].mean()) if options.standardize else 1.0
        row_weights = table.weights.numbers[rows] / unit
        encoding = replace(encoding, row_weights=table.weights.name, unit_weight=unit)

    targets, activation = tuple(table.targets), ACTIVATIONS[options.activation if widths else "tanh"]
    network = Network(encoding.inputs, widths, likelihood.outputs(targets), options.groups, activation)
    _refuse_past(network.n_weights, MAX_WEIGHTS, f"weights in a {network} net")
    _refuse_past(network.n_weights * len(y) * len(network.outputs), MAX_JACOBIAN, "rows × outputs × weights")
    x = encoding.encode_columns({name: column.without(~rows) for name, column in selection.used.items()})[rows]
    if max(np.abs(x).max(), np.abs(y).max()) > _LARGEST:
        raise InputError(f"Numbers above {_LARGEST:g} are too large. If they stand for missing values, give --missing.")
    transform = None if options.transform == "none" else options.transform
    y_scale = Scale.of(likelihood.bulk(transformed(y, targets, transform)), options.standardize, transform)
    data = Data(
        network.inputs, targets, x, y, Scale.of(x, options.standardize), y_scale, None, None, classes, row_weights
    )
    test_notes: tuple[str, ...] = ()
    if options.test is not None:
        data, test_notes = with_test(data, encoding, options)
    x, y = data.x_scale.to_model(x), data.y_scale.to_model(y)
    defaults = default_hyperpriors(x, y, likelihood)
    problem = Problem(
        network, x, y, alpha or defaults[0], defaults[1] if classes else beta or defaults[1], likelihood, row_weights
    )
    if not max(np.abs(problem.x).max(), np.abs(problem.y).max()) <= _LARGEST_AS_GIVEN:
        raise InputError(
            f"Numbers above {_LARGEST_AS_GIVEN:g} are too large to use as given. Let them be standardised."
        )

    numeric = [selection.used[name] for name in encoding.used if name not in encoding.categories]
    measured = [*numeric, *([] if classes else table.targets.values())]
    far = tuple(filter(None, (far_values(column, rows) for column in measured)))
    dropped = int((table.rows & ~rows).sum())
    notes = [
        *(each.sentence for each in far),
        *table.inputs.notes,
        *([f"Missing values cost {dropped:,} of {table.rows.sum():,} rows: {gaps}."] if dropped else []),
        *_column_notes(left_out, numeric),
        *category_notes,
        *class_notes,
        *test_notes,
    ]
    header = {"header": [table.inputs.header]} if table.inputs.header else {}
    lines = {reason: spans(numbers) for reason, numbers in (header | dict(table.inputs.skipped)).items()}
    return Definition(data, problem, encoding, left_out, dropped, table.source, tuple(notes), far, lines)


def _targets(table: Training, rows: Mask, options: Options) -> tuple[Floats, tuple[str, ...], list[str]]:
    """Their values in those rows, any classes, and notes on those."""
    if not table.of_classes:
        for name, values in zip(table.targets, table.y[rows].T, strict=True):
            if (options.standardize or options.transform) and is_constant(values):
                raise InputError(f"The target {name!r} is constant, so there is nothing to fit.")
        return table.y[rows], (), []
    (column,) = table.targets.values()
    if table.weights or options.transform not in (None, "none"):
        raise InputError(
            f"{column.name!r} was read as classes, which take no --weights or --transform. "
            "For 0 and 1 as numbers, give --likelihood gaussian."
        )
    classes, notes = classes_of(column, rows, table.declared)
    if len(classes) < 2:
        raise InputError(f"The target {column.name!r} has only one class, so there is nothing to fit.")
    if options.beta not in (None, JOB_DEFAULTS["calibrate"]["beta"]):
        notes.append(f"{column.name!r} was read as classes, which have no noise, so --beta is not used.")
    return class_codes(column.without(~rows), classes)[rows], classes, notes


def _gaps(table: Training, inputs: Mapping[str, Column]) -> str:
    """The columns that cost rows, the worst first."""
    gaps = [(column, column.missing & table.rows) for column in filter(None, [*table.targets.values(), table.weights])]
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
    columns = []
    if given_y is not None:
        refuse_other_order(source, given_y)
        found = of_targets.find(of_targets.read(given_y, options, MAX_VALUES, borrowed=True))
        columns = [found[name] for name in data.targets]
    elif encoding.has_names(table) and any(table.find(name) for name in data.targets):
        columns = [table.require(name) for name in data.targets]
    if columns:
        y = (
            class_codes(columns[0], data.classes)
            if data.classes
            else np.column_stack([each.finite_numbers() for each in columns])
        )
        transformed(y, data.targets, data.y_scale.transform)
    if y is not None and len(y) != len(x):
        raise InputError(f"The test inputs have {len(x)} rows, but their targets have {len(y)}.")
    if not np.isfinite(x).all(1).any():
        raise InputError("The test table has no row without missing inputs.")
    return replace(data, test_x=x, test_y=y, test_weights=encoding.weights(table)), table.notes
