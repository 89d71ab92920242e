"""Reading someone else's approximation, from any of the forms that `validate` takes."""

import zipfile
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from hyperprior.inference.approximations.supplied import (
    LEAST_DRAWS,
    Tabulated,
    checked_array,
    draws_from_tree,
    gaussian_from_arrays,
)
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.run import Run
from hyperprior.models.data import Data
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.options import Options
from hyperprior.runs.derived import label_dimension
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.request import Request
from hyperprior.tables.sources import read_table
from hyperprior.tables.table import Table
from hyperprior.tables.training import MAX_VALUES

_POINTS = 4000
_FORMS = (
    "Give means and sds (a table, or a dict with mean and sd), predictive draws (an array), a Gaussian over the "
    "weights (a dict with w, covariance and beta), a DataTree, or a function of the inputs."
)


def opened(given: Any, options: Options) -> Any:
    if not isinstance(given, str | PathLike):
        return given
    path = Path(given)
    try:
        match path.suffix.lower():
            case ".nc":
                return xr.load_datatree(path, engine="h5netcdf")
            case ".npy":
                return np.load(path, allow_pickle=False)
            case ".npz":
                with np.load(path, allow_pickle=False) as arrays:
                    return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return _as_table(path, options)


def _as_table(given: Any, options: Options) -> Table:
    return read_table(
        given, "predictions", Request(options, ("mean", "sd", "class"), new_rows=True, most_rows=MAX_VALUES)
    )


def read_approximation(run: Run, given: Any, rng: np.random.Generator) -> Approximation:
    data = run.data
    if isinstance(given, xr.DataTree):
        return draws_from_tree(run.problem, data, given, rng)
    if isinstance(given, Mapping) and "w" in given:
        if "covariance" not in given or set(given) - {"w", "covariance", "beta", "alpha"}:
            raise InputError(f"A Gaussian has w, covariance, beta and perhaps alpha, not {', '.join(given)}.")
        return gaussian_from_arrays(run.problem, **given)
    if callable(given):
        return _from_function(run, given)
    if data.model_test_x is None:
        raise InputError("This run has no test rows. Name the rows that were predicted with --test.")
    return _tabulated(data, data.model_test_x, given)


def _from_function(run: Run, predict: Callable[[pd.DataFrame], Any]) -> Tabulated:
    """Ask for the probes outside the data too, which no table of test rows has."""
    data = run.data
    x = np.vstack([run.probes.among if data.model_test_x is None else data.model_test_x, run.probes.outside])
    x = x[np.isfinite(x).all(1)]
    return _tabulated(data, x, predict(Encoding.of_model(run.record.model).decode(data.x_scale.to_user(x))))


def _tabulated(data: Data, x: Floats, given: Any) -> Tabulated:
    """Predictions in the user's units, at the rows x. A row with a missing input may have any values."""
    complete, shape = np.isfinite(x).all(1), (len(x), len(data.targets))
    if not isinstance(given, Table) and hasattr(given, "columns"):  # A frame of any library.
        given = _as_table(given, Options())
    if data.classes:
        return _probabilities(data, x, given)
    if isinstance(given, Table):
        given = _columns(given, data, len(x))
    if isinstance(given, tuple) and len(given) == 2:
        given = dict(zip(("mean", "sd"), given, strict=True))
    if isinstance(given, Mapping):
        if not {"mean", "sd"} <= set(given):
            raise InputError(_FORMS)
        mean, *sds = (
            checked_array(name, given[name], shape, "test rows and targets", name != "mean", complete)[complete]
            for name in ("mean", "sd", "f_sd")
            if name in given
        )
        if data.y_scale.transform:  # A Gaussian in the user's units is none in the model's.
            evenly = np.random.default_rng(0).permutation(ndtri((np.arange(_POINTS) + 0.5) / _POINTS))
            return _observations(data, x[complete], mean + sds[0] * evenly[:, None, None])
        values = np.array([data.y_scale.to_model(mean), *(sd / data.y_scale.spread for sd in sds)])
        return Tabulated(x[complete], values, sampled=False)
    if not isinstance(given, np.ndarray | xr.DataArray | list):
        raise InputError(_FORMS)
    if np.ndim(given) == 4:  # ArviZ's (chain, draw, row, target).
        given = np.concatenate(np.asarray(given))
    y = checked_array("The array of draws", given, (-1, *shape), "draws, test rows and targets", False, complete)
    if len(y) < LEAST_DRAWS:
        raise InputError(f"There are {len(y)} draws; at least {LEAST_DRAWS} are needed.")
    return _observations(data, x[complete], y[:, complete])


def _observations(data: Data, x: Floats, y: Floats) -> Tabulated:
    """Draws below the range of a transform are put just inside it."""
    if data.y_scale.transform in ("log", "sqrt"):
        y = np.maximum(y, 1e-3 * data.y.min(0))
    return Tabulated(x, data.y_scale.to_model(y), sampled=True)


def _probabilities(data: Data, x: Floats, given: Any) -> Tabulated:
    """Of each class, or draws of them. With two classes, that of the later is enough."""
    complete, count = np.isfinite(x).all(1), len(data.classes)
    if isinstance(given, Table):
        named = all(map(given.find, data.classes))
        given = given.only(~given.empty_rows).numbers(data.classes) if named else _columns(given, data, len(x))
    parts = (
        {name: given[name] for name in ("mean", "sd") if name in given}
        if isinstance(given, Mapping)
        else {"mean": given}
    )
    if "mean" not in parts:
        raise InputError("Give the probability of each class: an array, or a table or dict with mean.")
    sampled = np.ndim(parts["mean"]) > 2
    values = []
    for name, part in parts.items():
        part = np.concatenate(np.asarray(part)) if np.ndim(part) == 4 else part
        if count == 2 and np.shape(part) in ((len(x),), (len(x), 1)):
            later = checked_array(name, part, (len(x), 1), "test rows", False, complete)
            part = np.hstack([1 - later if name == "mean" else later, later])
        shape, meaning = (-1,) * sampled + (len(x), count), "draws, " * sampled + "test rows and classes"
        values.append(checked_array(name, part, shape, meaning, False, complete)[..., complete, :])
    if values[0].min() < 0 or np.abs(values[0].sum(-1) - 1).max() > 0.02:
        raise InputError(
            f"In each row, the probabilities of {', '.join(data.classes)} must be at least 0, and sum to 1."
        )
    if sampled and len(values[0]) < LEAST_DRAWS:
        raise InputError(f"There are {len(values[0])} draws; at least {LEAST_DRAWS} are needed.")
    values[0] = values[0] / values[0].sum(-1, keepdims=True)
    return Tabulated(x[complete], values[0] if sampled else np.array(values), sampled, of_classes=True)


def _columns(table: Table, data: Data, rows: int) -> dict[str, Floats]:
    """A table with a line for each row and target, or row and class, as arrays with a line for each row."""
    label, targets = label_dimension(data), list(data.classes or data.targets)
    needed, optional = (["mean"], "sd") if data.classes else (["mean", "sd"], "f_sd")
    names = needed + [optional] * bool(table.find(optional))
    if len(data.classes) == 2 and not table.find(label):
        targets = targets[1:]
    if table.rows != rows * len(targets):
        table = table.only(~table.empty_rows)
    values = table.numbers(names)
    if table.rows != rows * len(targets):
        needs = f"{label} needs" if len(targets) == 1 else "classes need" if data.classes else "targets need"
        raise InputError(
            f"The predictions have {table.rows} lines, but {rows} test rows of {len(targets)} "
            f"{needs} {rows * len(targets)}."
        )
    row_column, target_column = map(table.require if len(targets) > 1 else table.find, ("row", label))
    # A frame's index may count from 0.
    numbered = row_column and (len(targets) > 1 or not row_column.index)
    row = row_column.finite_numbers() if row_column and numbered else np.arange(1.0, rows + 1)
    # `predict` puts a quote before a name that a spreadsheet would run.
    spellings = {f"'{name}": name for name in targets} | {name: name for name in targets}
    target = [spellings.get(name, name) for name in target_column.text] if target_column else targets * rows
    wanted = pd.MultiIndex.from_product([np.arange(1.0, rows + 1), targets])
    lines = pd.MultiIndex.from_arrays([row, target])
    if len(missing := wanted.difference(lines, sort=False)):
        raise InputError(
            f"The predictions have no line for row {missing[0][0]:.0f} (counted from 1) of {missing[0][1]!r}."
        )
    ordered = values[lines.get_indexer(wanted)].reshape(rows, len(targets), -1)
    return dict(zip(names, np.moveaxis(ordered, -1, 0), strict=True))
