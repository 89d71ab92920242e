"""Someone else's approximation, in each of the forms that `validate` takes. Nothing is ever broadcast."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hyperprior.inference.posterior.classes import ClassPredictive
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.predictive import NormalPredictive, Predictive, SamplePredictive
from hyperprior.models.data import Data
from hyperprior.models.errors import InputError
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

LEAST_DRAWS = 100


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Predictions that are known only at the rows `x`, in the model's units.

    `values` is (draw, row, target) of new observations if `sampled`; else the mean, the sd of a new observation
    and perhaps the sd of f, stacked. For classes they are draws of the probabilities; else their mean, and perhaps sd.
    """

    x: Floats
    values: Floats
    sampled: bool
    of_classes: bool = False
    h: None = None

    @cached_property
    def _index(self) -> dict[bytes, int]:
        return {row.tobytes(): i for i, row in enumerate(self.x)}

    def covers(self, x: Floats) -> bool:
        return all(row.tobytes() in self._index for row in x)

    def predictive(self, x: Floats) -> Predictive:
        if not self.covers(x):
            raise InputError("These predictions were given at fixed rows, and cannot be made at others.")
        values = self.values[:, [self._index[row.tobytes()] for row in x]]
        if self.of_classes and self.sampled:
            return ClassPredictive.of_draws(values)
        if self.of_classes:
            return ClassPredictive(values[0], values[1] if len(values) > 1 else np.full_like(values[0], np.nan))
        if self.sampled:
            return SamplePredictive(values)
        return NormalPredictive(values[0], values[2] if len(values) > 2 else np.full_like(values[0], np.nan), values[1])


def checked_array(
    name: str, values: Any, shape: tuple[int, ...], meaning: str, positive: bool = False, rows: Any = None
) -> Floats:
    """`values` with exactly that shape, where -1 is any length. A last axis of length 1 may be left out.

    If `rows` is given, only the rows that it marks on the last axis but one need hold proper numbers.
    """
    try:
        array = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers.") from error
    given = array.shape
    if array.ndim == len(shape) - 1 and shape[-1] == 1:
        array = array[..., None]
    if array.ndim != len(shape) or any(n not in (-1, size) for n, size in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("any" if size == -1 else str(size) for size in shape)
        raise InputError(f"{name} has shape {given}, but must be ({wanted}): {meaning}.")
    bad = (~np.isfinite(array) | (positive & (array <= 0))) & (True if rows is None else rows[:, None])
    if bad.any():
        where = tuple(np.argwhere(bad)[0].tolist())
        place = f"at index {where}" if rows is None else f"for row {where[-2] + 1}"
        raise InputError(f"{name} must be {'positive and ' * positive}finite, but holds {array[where]} {place}.")
    return array


def gaussian_from_arrays(problem: Problem, w: Any, covariance: Any, beta: Any = None, alpha: Any = None) -> Gaussian:
    """In the model's units and `Network`'s order. A vector is a diagonal covariance. A missing α is NaN."""
    network, size = problem.network, problem.network.n_weights
    w = checked_array("w", w, (size,), f"one value for each weight of the {network} net")
    shape = (size,) if np.ndim(covariance) == 1 else (size, size)
    matrix = checked_array("covariance", covariance, shape, "a line for each weight, or their variances")
    matrix = matrix if matrix.ndim == 2 else np.diag(matrix)
    variances, directions = np.linalg.eigh(matrix)
    if variances.min() < -1e-8 * variances.max() or np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
        raise InputError("covariance must be symmetric and positive semi-definite.")
    if beta is None and not problem.beta.fixed:
        raise InputError("A Gaussian over the weights needs beta too, the noise precision of each target.")
    h = np.where(problem.bounds[0] == problem.bounds[1], problem.bounds[0], np.nan)
    for name, values, part in (("alpha", alpha, h[: problem.n_groups]), ("beta", beta, h[problem.n_groups :])):
        if values is not None:
            part[:] = checked_array(name, values, part.shape, f"one value for each {name}", positive=True)
    return Gaussian(network, problem.likelihood, w, np.sqrt(np.maximum(variances, 0))[:, None] * directions.T, h)


def draws_from_tree(problem: Problem, data: Data, tree: Any, rng: np.random.Generator) -> Draws:
    """The draws of a DataTree. Where it lacks α and β, as the closed form's does, they are drawn given each w."""
    if "posterior" not in tree or "w" not in tree["posterior"]:
        raise InputError("The DataTree needs a posterior group with w. Sample the plain or the closed-form model.")
    if "observed_data" in tree and "y" in tree["observed_data"]:
        observed = np.asarray(tree["observed_data"]["y"])
        transformed = data.y_scale.centre + data.y_scale.spread * problem.y
        if observed.size != data.y.size or not any(
            np.allclose(observed.ravel(), y.ravel(), atol=1e-6 * y.std()) for y in (data.y, transformed)
        ):
            raise InputError("The DataTree's observed y is not this run's: it was fitted to other data.")
    posterior, network = tree["posterior"], problem.network
    meaning = f"chain, draw and the weights of the {network} net"
    w = checked_array("w", posterior["w"], (-1, -1, network.n_weights), meaning)
    if w[..., 0].size < LEAST_DRAWS:
        raise InputError(f"There are {w[..., 0].size} draws; at least {LEAST_DRAWS} are needed.")
    h = np.empty((*w.shape[:2], len(problem.priors)))
    for name, indices in zip(("alpha", "beta"), np.split(np.arange(h.shape[2]), [problem.n_groups]), strict=True):
        if name in posterior:
            shape = (*w.shape[:2], len(indices))
            h[..., indices] = checked_array(name, posterior[name], shape, f"chain, draw and each {name}", positive=True)
        elif name == "beta" and not (problem.likelihood.conjugate or problem.beta.fixed):
            raise InputError("Under Student noise the DataTree needs beta too.")
        elif len(indices):
            h[..., indices] = problem.conjugacy.draw(problem.squares(w), indices, rng)
    return Draws(problem, w, h, {})
