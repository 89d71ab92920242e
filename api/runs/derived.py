"""The ArviZ groups that follow from the draws. Most have a value for each draw and row, so they can be huge."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from hyperprior.inference.posterior.draws import Draws
from hyperprior.models.data import Data
from hyperprior.models.normal import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

SAMPLE = ("chain", "draw")
_MOST_STORED = 8_000_000  # Values in one group of a file: 64 MB.
_MOST_HELD = 200_000_000  # Values in one group in memory: 1.6 GB, which ArviZ copies.
_FEWEST_DRAWS = 1000
_DRAWS_AT_ONCE = 2000

Groups = dict[str, dict[str, Any]]


def label_dimension(data: Data) -> str:
    """That of a prediction's columns."""
    return "class" if data.classes else "target"


def stored_groups(draws: Draws, data: Data) -> Groups:
    """`log_likelihood` and `predictions`, where they are small enough to save."""
    groups = _storable(draws, data).items()
    return {name: group for name, group in groups if all(each.size <= _MOST_STORED for each in group.values())}


def derived_groups(draws: Draws, data: Data, seed: int) -> Groups:
    """All of them. Those with a value for each row are computed when first read."""
    return _storable(draws, data) | {
        "posterior_predictive": _pointwise("y", partial(_replicated, seed=seed), draws, data, len(data.y)),
        "log_prior": _log_prior(draws),
    }


def readable(tree: xr.DataTree, problem: Problem, data: Data) -> xr.DataTree:
    """With `named_w` beside every `w`, and `noise_sd` in the user's units beside every β.

    `w` keeps its numbers, as in the PyMC models: they would sample afresh a variable whose labels differ.
    """
    for name, group in tree.children.items():
        if "w" not in group or name == "log_prior":
            continue
        found = group.to_dataset()
        found["named_w"] = found["w"].rename(weight="connection").assign_coords(connection=problem.network.weight_names)
        if "beta" in found:
            w, beta = found["w"].values, found["beta"].values
            lines = w.reshape(-1, w.shape[-1]), beta.reshape(-1, beta.shape[-1])
            parts = zip(*(np.array_split(each, 1 + len(each) // _DRAWS_AT_ONCE) for each in lines), strict=True)
            levels = np.concatenate([problem.noise_level(*part) for part in parts]).reshape(beta.shape)
            found["noise_sd"] = found["beta"].dims, data.y_scale.spread * levels
        group.dataset = found
    return tree


def _storable(draws: Draws, data: Data) -> Groups:
    groups = {"log_likelihood": _pointwise("y", _log_likelihood, draws, data, len(data.y))}
    if data.test_x is not None:
        groups["predictions"] = _pointwise("f", _f_at_test, draws, data, len(data.test_x), label_dimension(data))
    return groups


def _pointwise(
    name: str, compute: Callable[[Draws, Data], Floats], draws: Draws, data: Data, rows: int, last: str = "target"
) -> dict[str, Any]:
    """A variable of (chain, draw, row, `last`), for evenly spaced draws if all would be too many to hold."""
    (chains, length), columns = draws.w.shape[:2], len(data.targets if last == "target" else data.classes)
    needed = -(-chains * length * rows * columns // _MOST_HELD)
    stride = max(1, min(needed, chains * length // _FEWEST_DRAWS))
    kept = replace(draws, w=draws.w[:, ::stride], precisions=draws.precisions[:, ::stride], statistics={})
    values = _OnDemand(partial(compute, kept, data), (*kept.w.shape[:2], rows, columns))
    lazy: Any = indexing.LazilyIndexedArray(values)
    variable = xr.Variable((*SAMPLE, "row", last), indexing.CopyOnWriteArray(lazy))
    return {name: variable, "draw": np.arange(0, length, stride)}


class _OnDemand(BackendArray):
    """An array that xarray treats as it does one in a file: nothing is computed until values are asked for."""

    def __init__(self, compute: Callable[[], Floats], shape: tuple[int, ...]) -> None:
        self._compute, self.shape, self.dtype = compute, shape, np.dtype(float)

    @cached_property
    def _values(self) -> Floats:
        return self._compute()

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._values.__getitem__)


def _log_likelihood(draws: Draws, data: Data) -> Floats:
    values = draws.problem.pointwise_log_likelihood(draws.w, draws.beta)
    values += data.log_slopes(data.y)
    return values


def _f_at_test(draws: Draws, data: Data) -> Floats:
    assert data.model_test_x is not None
    return data.y_scale.to_user(draws.f(data.model_test_x))


def _replicated(draws: Draws, data: Data, seed: int) -> Floats:
    """New observations at the training rows. A few draws at a time, to need no second array."""
    rng, problem, values = np.random.default_rng(seed), draws.problem, np.empty((*draws.w.shape[:2], *data.y.shape))
    for chain, (w, beta) in enumerate(zip(draws.w, draws.beta, strict=True)):
        for part in np.array_split(np.arange(len(w)), min(len(w), 1 + len(w) * problem.n_values // 4_000_000)):
            f = problem.network.predict(w[part], problem.x)
            values[chain, part] = data.y_scale.to_user(
                problem.likelihood.simulate(f, problem.precision(beta[part]), rng)
            )
    return values


def _log_prior(draws: Draws) -> dict[str, Any]:
    """The density of each free variable of the plain PyMC model, given those above it."""
    problem = draws.problem
    alpha = draws.alpha[..., problem.network.group]
    variables = {"w": ((*SAMPLE, "weight"), log_normal(1, draws.w**2, alpha))}
    for name, dim, prior, h in (
        ("alpha", "group", problem.alpha, draws.alpha),
        ("beta", "target", problem.beta, draws.beta),
    ):
        if not prior.fixed:
            variables[name] = (*SAMPLE, dim), prior.log_density(np.log(h)) - np.log(h)
    return variables
