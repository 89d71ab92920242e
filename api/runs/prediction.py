"""The table that every `predict` returns."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hyperprior.inference.posterior.predictive import Approximation, in_blocks
from hyperprior.inference.posterior.units import InUserUnits, ModelAverage
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Data
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.models.types import Floats, Ints
from hyperprior.options import read_options
from hyperprior.tables.encoding import Encoding
from hyperprior.tables.table import Mask

NEGLIGIBLE = 1e-6
_FAR = 3  # Widths of the training range, beyond its end.
UNCERTIFIED = "The reference is not certified, so predictions from this run may be wrong."


def predict(
    runs: Sequence[Run], shares: Floats, X: Any, method: str | None, level: float | None, function: bool, **reading: Any
) -> pd.DataFrame:
    """The predictions of one run, or their average over several by `shares`. `reading` describes a file."""
    runs, shares = (
        [run for run, share in zip(runs, shares, strict=True) if share > NEGLIGIBLE],
        shares[shares > NEGLIGIBLE],
    )
    methods, data = [choose_method(run, method) for run in runs], [run.data for run in runs]
    encodings = [Encoding.of_model(run.record.model) for run in runs]
    needed = list(dict.fromkeys(name for encoding in encodings for name in encoding.used))
    rows = replace(encodings[0], used=needed).read(X, read_options("predict", reading))
    blocks = [encoding.encode(rows) for encoding in encodings]
    weights = [encoding.weights(rows) for encoding in encodings]
    notes = [note for each, block in zip(data, blocks, strict=True) for note in far_outside(each, block)]
    notes += rows.notes
    if any(run.ensemble for run in runs):
        notes.append(UNCERTIFIED)
    for note in dict.fromkeys(notes):
        warnings.warn(note, HyperpriorWarning, stacklevel=3)
    complete = np.isfinite(np.hstack(blocks)).all(1)

    def predictive(at: Ints) -> InUserUnits | ModelAverage:
        parts = [
            InUserUnits(each.predictive(run.data.x_scale.to_model(x[at])), run.data, run.problem.likelihood).at_weights(
                None if weight is None else weight[at]
            )
            for run, each, x, weight in zip(runs, methods, blocks, weights, strict=True)
        ]
        return parts[0] if len(parts) == 1 else ModelAverage(parts, shares / shares.sum())

    table = _table(predictive, complete, data[0], level, function)
    outside = np.any([_beyond(each, block, 0).any(1) for each, block in zip(data, blocks, strict=True)], axis=0)
    table["outside"] = np.repeat(outside, len(data[0].classes or data[0].targets))
    return table


def _beyond(data: Data, x: Floats, widths: float) -> Mask:
    """Which inputs lie further outside their training range than that many of its widths, and than rounding."""
    low, high = data.x.min(0), data.x.max(0)
    margin = (widths + 1e-7) * (high - low)
    return (x < low - margin) | (x > high + margin)


def far_outside(data: Data, x: Floats) -> list[str]:
    far, notes = _beyond(data, x, _FAR), []
    for at in np.flatnonzero(far.any(0))[:5]:
        row, seen = far[:, at].argmax(), data.x[:, at]
        notes.append(
            f"{data.inputs[at]!r} is far outside the data in {far[:, at].sum():,} of {len(x):,} rows: row {row + 1} "
            f"has {x[row, at]:.6g}, and training had {seen.min():.6g} to {seen.max():.6g}. Check its units."
        )
    return notes


def choose_method(run: Run, name: str | None) -> Approximation:
    methods, fitted = run.methods, run.record.approximations
    name = name or next(iter(methods or fitted))
    if name in methods:
        return methods[name]
    if name in fitted:
        raise InputError(fitted[name].refusal)
    raise InputError(f"This run has no method {name!r}. It has: {', '.join(methods or fitted)}.")


def _table(
    predictive: Callable[[Ints], InUserUnits | ModelAverage],
    complete: Mask,
    data: Data,
    level: float | None,
    function: bool,
) -> pd.DataFrame:
    """A line for each row and target, or row and class. A row that is not `complete` gets empty values."""
    if level is not None and not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    ends = [] if level is None else [0.5 - level / 2, 0.5 + level / 2]
    spread = ["sd", "lower", "upper"][: 1 + len(ends)]
    names = ["mean", *spread, *(f"f_{name}" for name in spread if function)]

    known = np.flatnonzero(complete)

    def read(rows: slice) -> Floats:
        found = predictive(known[rows])
        values = [found.mean]
        for each in [found, found.without_noise()] if function else [found]:
            values += [each.sd, *map(each.quantile, ends)]
        return np.array(values)

    values = np.full((len(names), len(complete), len(data.classes or data.targets)), np.nan)
    if len(known):
        with threadpool_limits(1):
            values[:, known] = in_blocks(len(known), read, Workers().map)
    labels = {"row": range(1, len(complete) + 1), "target": data.targets} | (
        {"class": data.classes} if data.classes else {}
    )
    index = pd.MultiIndex.from_product(list(labels.values()), names=list(labels))
    return pd.DataFrame(values.reshape(len(names), -1).T, index, names).reset_index()
