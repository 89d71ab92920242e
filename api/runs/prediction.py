"""The table that every `predict` returns."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hyperprior.inference.posterior.averaging import ModelAverage
from hyperprior.inference.posterior.predictive import Approximation, Predictive, by_rows
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Data, Scale
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.types import Floats
from hyperprior.options import read_options
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.table import Mask

_NEGLIGIBLE = 1e-6
_FAR = 3  # Widths of the training range, beyond its end.
UNCERTIFIED = "The reference is not certified, so predictions from this run may be wrong."


def predict(
    runs: Sequence[Run], shares: Floats, X: Any, method: str | None, level: float | None, function: bool, **reading: Any
) -> pd.DataFrame:
    """The predictions of one run, or their average over several by `shares`. `reading` describes a file."""
    runs, shares = (
        [run for run, share in zip(runs, shares, strict=True) if share > _NEGLIGIBLE],
        shares[shares > _NEGLIGIBLE],
    )
    methods, data = [_method(run, method) for run in runs], [run.data for run in runs]
    encodings = [Encoding.of_model(run.record.model) for run in runs]
    needed = list(dict.fromkeys(name for encoding in encodings for name in encoding.used))
    rows = replace(encodings[0], used=needed).read(X, read_options("predict", reading))
    blocks = [encoding.encode(rows) for encoding in encodings]
    notes = [note for each, block in zip(data, blocks, strict=True) for note in _far_outside(each, block)]
    notes += rows.notes
    if any(run.ensemble for run in runs):
        notes.append(UNCERTIFIED)
    for note in dict.fromkeys(notes):
        warnings.warn(note, HyperpriorWarning, stacklevel=3)
    if len(runs) == 1:
        method_used, x, scale = methods[0], data[0].x_scale.to_model(blocks[0]), data[0].y_scale
    else:
        method_used = ModelAverage(methods, data, shares / shares.sum())
        x, scale = np.hstack(blocks), Scale.of(data[0].y, False)
    table = _table(method_used, x, scale, data[0].targets, level, function)
    outside = np.any([_beyond(each, block, 0).any(1) for each, block in zip(data, blocks, strict=True)], axis=0)
    table["outside"] = np.repeat(outside, len(data[0].targets))
    return table


def _beyond(data: Data, x: Floats, widths: float) -> Mask:
    """Which inputs lie further outside their training range than that many of its widths, and than rounding."""
    low, high = data.x.min(0), data.x.max(0)
    margin = (widths + 1e-7) * (high - low)
    return (x < low - margin) | (x > high + margin)


def _far_outside(data: Data, x: Floats) -> list[str]:
    far, notes = _beyond(data, x, _FAR), []
    for at in np.flatnonzero(far.any(0))[:5]:
        row, seen = far[:, at].argmax(), data.x[:, at]
        notes.append(
            f"{data.inputs[at]!r} is far outside the data in {far[:, at].sum():,} of {len(x):,} rows: row {row + 1} "
            f"has {x[row, at]:.6g}, and training had {seen.min():.6g} to {seen.max():.6g}. Check its units."
        )
    return notes


def _method(run: Run, name: str | None) -> Approximation:
    methods, fitted = run.methods, run.record.approximations
    name = name or next(iter(methods or fitted))
    if name in methods:
        return methods[name]
    if name in fitted:
        raise InputError(fitted[name].refusal)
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
