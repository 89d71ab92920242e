"""The table that every `predict` returns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hyperprior.inference.posterior.predictive import Approximation, Predictive, by_rows
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Scale
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats


def prediction_table(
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
