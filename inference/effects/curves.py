"""Partial dependence: the mean prediction as one column is set to each of its values, and how much it matters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hyperprior.inference.effects.columns import Column
from hyperprior.inference.effects.functions import FunctionDraws, draw_functions, is_additive
from hyperprior.inference.effects.spread import Spread
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_DRAWS = 400
_WORK = 2e9  # Multiply-adds, which set the number of rows.
_FEWEST_ROWS, _MOST_ROWS, _MOST_RANKED = 32, 100, 2000
_POINTS, _POINTS_ALONE = 25, 101
_MOST_VALUES = 1_000_000  # That are computed at once.


@dataclass(frozen=True, eq=False)
class Curve:
    """With g(v, r) the prediction at row r when the column is set to v, `height` is the mean of g over r.

    `importance` is √(mean over r of the variance of g over the column's values), so it counts interactions too.
    For a straight line it is |slope| × the column's sd. Both end with the axes (target or class, statistic).
    """

    column: Column
    values: Floats  # For categories, their places among the levels.
    height: Floats
    importance: Floats


def partial_dependence(problem: Problem, data: Data, columns: Sequence[Column], method: Approximation) -> list[Curve]:
    functions = draw_functions(problem, data, method, _DRAWS, np.random.default_rng(0), balanced=True)
    points = sum(len(column.levels) or _POINTS for column in columns)
    rows = np.clip(_WORK / (points * _DRAWS * problem.network.n_weights), _FEWEST_ROWS, _MOST_ROWS)
    # Then the mean of the predictions is the prediction at the mean.
    flat = len(columns) == 1 or (not problem.network.hidden and is_additive(data))
    guide = draw_functions(problem, data, method, 8, np.random.default_rng(0), balanced=True)
    curves = []
    for column in columns:
        values, settings, shares = _grid(column, data.x, _POINTS_ALONE if len(columns) == 1 else _POINTS)
        usual = column.set_to(data.x, settings[shares.cumsum().searchsorted(0.5)])
        x = data.x.mean(0)[None] if flat else _representative(guide, usual, int(rows))
        height, variance = _moments(functions, np.array([column.set_to(x, each) for each in settings]), shares)
        band = Spread.of_draws(height, functions.gaussian).statistics()
        curves.append(Curve(column, values, band, Spread.of_draws(np.sqrt(variance)[:, None]).statistics()[0]))
    return curves


def _grid(column: Column, x: Floats, points: int) -> tuple[Floats, Floats, Floats]:
    """Values of the column, the inputs that stand for each, and the share of the rows that are nearest to each."""
    if column.levels:
        shares = x[:, column.inputs].mean(0)
        shares = np.r_[1 - shares, shares] if len(column.levels) == 2 else shares
        return np.arange(len(shares), dtype=float), column.codes, shares
    seen = x[:, column.start]
    values = np.unique(seen)
    if len(values) > points:  # Half way between even steps and quantiles, which suits a skewed column too.
        evenly = np.linspace(0, 1, points)
        places = ((values - values[0]) / np.ptp(values) + np.linspace(0, 1, len(values))) / 2
        values = np.interp(evenly, places, values)
    nearest = np.searchsorted((values[1:] + values[:-1]) / 2, seen)
    return values, values[:, None], np.bincount(nearest, minlength=len(values)) / len(seen)


def _representative(guide: FunctionDraws, x: Floats, count: int) -> Floats:
    """One row from each of `count` equal slices, in order of their predictions. Random rows would shift the curve."""
    if len(x) <= count:
        return x
    x = np.random.default_rng(0).permutation(x)[:_MOST_RANKED]
    predicted = guide.expected(x).mean(0)[:, -1]
    order, edges = np.argsort(predicted, kind="stable"), np.linspace(0, len(x), count + 1)
    means = np.diff(np.interp(edges, np.arange(len(x) + 1), np.r_[0, predicted[order].cumsum()])) / np.diff(edges)
    return x[order[np.abs(predicted[order] - means[:, None]).argmin(1)]]


def _moments(functions: FunctionDraws, x: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """For x of (value, row, input): each draw's mean over the rows, and its mean variance over the values."""
    step = max(1, _MOST_VALUES // (len(functions) * len(x) * len(functions.problem.network.outputs)))
    heights, variances = [], []
    for start in range(0, x.shape[1], step):
        part = x[:, start : start + step]
        g = functions.expected(np.concatenate(part)).reshape(len(functions), *part.shape[:2], -1)
        heights.append(g.sum(2))
        g -= np.einsum("v,dvrk->drk", shares, g)[:, None]
        variances.append(shares @ np.einsum("dvrk,dvrk->dvk", g, g))
    return np.sum(heights, 0) / x.shape[1], np.sum(variances, 0) / x.shape[1]
