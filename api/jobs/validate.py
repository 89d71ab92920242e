"""The `validate` job: judging someone else's approximation against a saved reference."""

import warnings
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from hyperprior.inference.approximations.supplied import (
    LEAST_DRAWS,
    Tabulated,
    checked_array,
    draws_from_tree,
    gaussian_from_arrays,
)
from hyperprior.inference.diagnosis.scores import scores
from hyperprior.inference.diagnosis.verdicts import TOLERANCES, Judge
from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.records.method import MethodRecord
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Data
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.types import Floats
from hyperprior.options import Options, read_tolerances
from hyperprior.tables.define import MAX_VALUES, with_test
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.request import Request
from hyperprior.tables.sources import read_table
from hyperprior.tables.table import Table

NAME = "yours"
_FORMS = (
    "Give means and sds (a table, or a dict with mean and sd), predictive draws (an array), a Gaussian over the "
    "weights (a dict with w, covariance and beta), a DataTree, or a function of the inputs."
)


def prepare(run: Run, predictions: Any, options: Options) -> Run:
    """The run with the outside approximation in place of its own, and not yet judged."""
    if run.draws is None:
        raise InputError("This run has no reference to judge against. Make one with `sample` or `check`.")
    workers, data, probes = Workers(run.record.seed), run.data, run.probes
    if options.test is not None:
        data, notes = with_test(data, Encoding.of_model(run.record.model), options)
        for note in notes:
            warnings.warn(note, HyperpriorWarning, stacklevel=3)
        probes = choose_probes(run.problem.x, data.model_test_x, workers.rng("probes"))
    run = replace(run, data=data, probes=probes)
    approximation = _read(run, _opened(predictions, options), workers.rng(NAME))
    if isinstance(approximation, Tabulated) and not approximation.covers(probes.outside):
        run = replace(run, probes=replace(probes, outside=probes.outside[:0]))
    return replace(run, approximations={NAME: approximation})


def judge(run: Run, command: str, options: Options) -> Run:
    assert run.draws is not None
    workers, tolerances = Workers(run.record.seed, options.cores), TOLERANCES | read_tolerances(options.tolerance)
    with threadpool_limits(1):
        judged_by = Judge(run.draws, run.ensemble, run.probes, workers, tolerances)
        yours = MethodRecord().judged(judged_by, run.approximations[NAME], None)
        test = scores(run.methods, run.data) or None
        model_check = run.record.model_check or check_model(run.draws, run.data)  # Older runs have none.
    return run.noting(
        job="validate",
        model_check=model_check,
        command=run.record.command.splitlines()[0] + "\n" + command,
        approximations={NAME: yours},
        verdicts=yours.verdicts,
        measures=yours.measures,
        test=test,
        sensitivity=None,
        relevance=None,
    )


def _opened(given: Any, options: Options) -> Any:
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
    return read_table(given, "predictions", Request(options, ("mean", "sd"), new_rows=True, most_rows=MAX_VALUES))


def _read(run: Run, given: Any, rng: np.random.Generator) -> Approximation:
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
        values = np.array([data.y_scale.to_model(mean), *(sd / data.y_scale.spread for sd in sds)])
        return Tabulated(x[complete], values, sampled=False)
    if not isinstance(given, np.ndarray | xr.DataArray | list):
        raise InputError(_FORMS)
    if np.ndim(given) == 4:  # ArviZ's (chain, draw, row, target).
        given = np.concatenate(np.asarray(given))
    y = checked_array("The array of draws", given, (-1, *shape), "draws, test rows and targets", False, complete)
    if len(y) < LEAST_DRAWS:
        raise InputError(f"There are {len(y)} draws; at least {LEAST_DRAWS} are needed.")
    return Tabulated(x[complete], data.y_scale.to_model(y[:, complete]), sampled=True)


def _columns(table: Table, data: Data, rows: int) -> dict[str, Floats]:
    """A table with a line for each row and target, as arrays of (row, target)."""
    targets, names = list(data.targets), ["mean", "sd", *["f_sd"] * bool(table.find("f_sd"))]
    if table.rows != rows * len(targets):
        table = table.only(~table.empty_rows)
    values = table.numbers(names)
    if table.rows != rows * len(targets):
        raise InputError(
            f"The predictions have {table.rows} lines, but {rows} test rows of {len(targets)} "
            f"{'target needs' if len(targets) == 1 else 'targets need'} {rows * len(targets)}."
        )
    row_column, target_column = map(table.require if len(targets) > 1 else table.find, ("row", "target"))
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
