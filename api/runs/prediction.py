"""The table that every `predict` returns."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hyperprior.inference.posterior.averaging import ModelAverage
from hyperprior.inference.posterior.predictive import Approximation, Predictive, by_rows
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Scale
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.types import Floats
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.frames import as_frame

_NEGLIGIBLE = 1e-6
UNCERTIFIED = "The reference is not certified, so these predictions may be wrong."


def predict(
    runs: Sequence[Run], shares: Floats, X: Any, method: str | None, level: float | None, function: bool
) -> pd.DataFrame:
    """The predictions of one run, or their average over several by `shares`."""
    runs, shares = (
        [run for run, share in zip(runs, shares, strict=True) if share > _NEGLIGIBLE],
        shares[shares > _NEGLIGIBLE],
    )
    methods, data = [_method(run, method) for run in runs], [run.data for run in runs]
    encodings = [Encoding.of_model(run.summary["model"]) for run in runs]
    rows = as_frame(X, "x", encodings[0].used)
    x = np.hstack([encoding.encode(rows) for encoding in encodings])
    if any(
        one is run.draws and not run.summary["reference"]["certified"] for one, run in zip(methods, runs, strict=True)
    ):
        warnings.warn(UNCERTIFIED, HyperpriorWarning, stacklevel=3)
    if len(runs) == 1:
        return _table(methods[0], data[0].x_scale.to_model(x), data[0].y_scale, data[0].targets, level, function)
    average = ModelAverage(methods, data, shares / shares.sum())
    return _table(average, x, Scale.of(data[0].y, False), data[0].targets, level, function)


def _method(run: Run, name: str | None) -> Approximation:
    methods, fitted = run.methods, run.summary["approximations"]
    name = name or next(iter(methods or fitted))
    if name in methods:
        return methods[name]
    if name in fitted:
        raise InputError(fitted[name]["refusal"])
    raise InputError(f"This run has no method {name!r}. It has: {', '.join(methods or fitted)}.")


def _table(
    method: Approximation, x: Floats, scale: Scale, targets: Sequence[str], level: float | None, function: bool
) -> pd.DataFrame:
    """A line for each row and target, in the user's units. A row with a missing input gets empty values."""
    if level is not None and not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    ends = [] if level is None else [0.5 - level / 2, 0.5 + level / 2]
    spread = ["sd", "lower", "upper"][: 1 + len(ends)]
    names = ["mean", *spread, *(f"f_{name}" for name in spread if function)]

    def read(predictive: Predictive, rows: slice) -> Floats:
        values = [scale.to_user(predictive.mean)]
        for each in [predictive, predictive.without_noise()] if function else [predictive]:
            values += [scale.spread * each.sd, *(scale.to_user(each.quantile(end)) for end in ends)]
        return np.array(values)

    complete = np.isfinite(x).all(1)
    values = np.full((len(names), len(x), len(targets)), np.nan)
    if complete.any():
        with threadpool_limits(1):
            values[:, complete] = by_rows(method, x[complete], read, Workers().map)
    index = pd.MultiIndex.from_product([range(1, len(x) + 1), targets], names=["row", "target"])
    return pd.DataFrame(values.reshape(len(names), -1).T, index, names).reset_index()
