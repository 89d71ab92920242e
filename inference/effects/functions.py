"""Whole functions drawn from a method's posterior, which can be read at any rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, roots_hermitenorm, stdtrit

from hyperprior.inference.approximations.linearised import GaussianMixture
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.units import TAIL
from hyperprior.models.data import Data
from hyperprior.models.errors import InputError
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

NO_FUNCTION = "These predictions were given at fixed rows, so they are no function of the inputs."
_NOISE_NODES = 8


def is_additive(data: Data) -> bool:
    """Whether the prediction is a linear function of the net's outputs."""
    return not (data.classes or data.y_scale.transform)


@dataclass(frozen=True, eq=False)
class FunctionDraws:
    """Rows are in the user's units, and so are the results, which are (draw, row, target or class)."""

    problem: Problem
    data: Data
    outputs: Callable[[Floats], Floats]  # Of the net, in the model's units.
    beta: Floats  # (draw, β)
    gaussian: bool = False  # Whatever is linear in the predictions is Gaussian.

    def __len__(self) -> int:
        return len(self.beta)

    def f(self, x: Floats) -> Floats:
        """The function, transformed back if need be, or each class's probability."""
        return self.data.y_scale.to_user(self.problem.likelihood.mean(self.outputs(self.data.x_scale.to_model(x))))

    def expected(self, x: Floats) -> Floats:
        """The mean of a new observation. Under a transform T it is E T⁻¹(f + noise), and not T⁻¹(f)."""
        scale, likelihood = self.data.y_scale, self.problem.likelihood
        if not scale.transform:
            return self.f(x)
        outputs = self.outputs(self.data.x_scale.to_model(x))
        f, noise = likelihood.mean(outputs), likelihood.noise_scale(outputs, self.beta[:, None])
        total = np.zeros_like(f)
        for node, share in zip(*self._noise_rule, strict=True):
            total += share * scale.to_user(f + node * noise)
        return total

    @cached_property
    def _noise_rule(self) -> tuple[Floats, Floats]:
        (nodes, shares), degrees = roots_hermitenorm(_NOISE_NODES), self.problem.likelihood.tail_degrees
        if degrees < np.inf:
            nodes = stdtrit(degrees, ndtr(nodes).clip(TAIL, 1 - TAIL))
        return nodes, shares / shares.sum()


def draw_functions(
    problem: Problem, data: Data, method: Approximation, count: int, rng: np.random.Generator, balanced: bool = False
) -> FunctionDraws:
    """A Gaussian's are those of its linearised net, as its predictions are. MCMC may have fewer than `count` to give.

    `balanced` draws have more accurate moments, but are not independent.
    """
    if isinstance(method, Draws):
        w, beta = np.concatenate(method.w), np.concatenate(method.beta)
        kept = np.linspace(0, len(w) - 1, min(count, len(w))).round().astype(int)
        return FunctionDraws(problem, data, partial(problem.network.predict, w[kept]), beta[kept])
    components, shares = gaussian_components(method)
    evenly = (np.arange(count) + 0.5) / count
    chosen = np.searchsorted(np.cumsum(shares) / shares.sum(), evenly if balanced else rng.random(count))
    steps = np.empty((count, problem.network.n_weights))
    for index, (gaussian, step) in enumerate(components):
        shape = int((chosen == index).sum()), len(gaussian.root)
        steps[chosen == index] = step + (_balanced(rng, *shape) if balanced else rng.normal(size=shape)) @ gaussian.root
    centres, which = np.unique([gaussian.w for gaussian, _ in components], axis=0, return_inverse=True)
    outputs = partial(_linearised, problem.network, centres, which[chosen], steps)
    beta = np.array([gaussian.beta for gaussian, _ in components])[chosen]
    return FunctionDraws(problem, data, outputs, beta, len(components) == 1 and is_additive(data))


def gaussian_components(method: Approximation) -> tuple[list[tuple[Gaussian, Floats]], Floats]:
    """Each one with the step from its centre to its mean, and their shares."""
    if isinstance(method, Gaussian):
        return [(method, np.zeros_like(method.w))], np.ones(1)
    if isinstance(method, GaussianMixture):
        return method.components, method.weights
    raise InputError(NO_FUNCTION)


def _balanced(rng: np.random.Generator, count: int, size: int) -> Floats:
    """Standard normal points in opposite pairs. If there are enough, their covariance is exactly the identity."""
    half = rng.normal(size=(count // 2, size))
    if len(half) >= size:
        half = np.linalg.qr(half)[0] * np.sqrt(count / 2)
    return np.vstack([half, -half, np.zeros((count % 2, size))])


def _linearised(network: Network, centres: Floats, which: NDArray[np.intp], steps: Floats, x: Floats) -> Floats:
    """f(x; w) + Jᵀ step for each step, where w is `centres[which]`."""
    values = np.empty((len(steps), len(x), len(network.outputs)))
    for index in np.unique(which):
        f, slopes = network.linearised(centres[index], x)
        own = which == index if len(centres) > 1 else slice(None)
        values[own] = f + np.moveaxis(steps[own] @ slopes, 0, -1)
    return values
