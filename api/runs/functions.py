"""Draws of the function at new rows."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from hyperprior.inference.effects.functions import draw_functions
from hyperprior.inference.posterior.predictive import in_blocks
from hyperprior.inference.run import Run
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.options import read_options
from hyperprior.runs.derived import label_dimension
from hyperprior.runs.prediction import UNCERTIFIED, choose_method, far_outside
from hyperprior.tables.encoding import Encoding

_MOST_VALUES = 200_000_000  # 1.6 GB.


def function_draws(run: Run, X: Any, method: str | None, draws: int, seed: int, **reading: Any) -> xr.DataArray:
    for name, value, least in (("draws", draws, 1), ("seed", seed, 0)):
        if not (isinstance(value, Integral) and value >= least):
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    data, encoding, labels = run.data, Encoding.of_model(run.record.model), list(run.problem.labels)
    rows = encoding.read(X, read_options("predict", reading))
    x = encoding.encode(rows)
    if draws * max(len(x) * len(labels), run.problem.network.n_weights) > _MOST_VALUES:
        raise InputError(f"{draws:,} draws at {len(x):,} rows are too many to hold. Ask for fewer, or for some rows.")
    known = np.flatnonzero(np.isfinite(x).all(1))
    with threadpool_limits(1):
        functions = draw_functions(run.problem, data, choose_method(run, method), draws, np.random.default_rng(seed))
        values = np.full((len(functions), len(x), len(labels)), np.nan)
        if len(known):
            values[:, known] = in_blocks(len(known), lambda at: functions.f(x[known[at]]))
    doubt = {"warning": UNCERTIFIED} if run.ensemble else {}
    for note in (*far_outside(data, x), *rows.notes, *doubt.values()):
        warnings.warn(note, HyperpriorWarning, stacklevel=3)
    coords = {"draw": np.arange(len(values)), "row": np.arange(1, len(x) + 1), label_dimension(data): labels}
    return xr.DataArray(values, coords, list(coords), "f", doubt)
