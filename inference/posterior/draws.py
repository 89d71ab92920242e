"""Posterior draws of all the weights and precisions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hyperprior.inference.posterior.observation import of_draws
from hyperprior.inference.posterior.predictive import Predictive
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays begin (chain, draw). It is an `Approximation` too, so one sample can be judged against another."""

    problem: Problem
    w: Floats
    precisions: Floats
    statistics: dict[str, Any]
    divergent: Floats | None = None  # The precisions from which each divergence set out, thinned away or not.

    @property
    def h(self) -> Floats:
        return np.exp(np.log(self.precisions).mean((0, 1)))

    @property
    def alpha(self) -> Floats:
        return self.precisions[..., : self.problem.n_groups]

    @property
    def beta(self) -> Floats:
        return self.precisions[..., self.problem.n_groups :]

    @cached_property
    def squares(self) -> Floats:
        """Under Student noise they go with a draw of the latent precisions, given which β is conjugate."""
        return self.problem.squares(self.w, self.precisions, np.random.default_rng(0))

    @cached_property
    def log_marginals(self) -> Floats:
        return self.problem.conjugacy.log_marginals(self.squares)

    def resampled(self, weights: Floats, rng: np.random.Generator, each: int = 1000) -> "Draws":
        """Draws in proportion to `weights`. They stay in order, so batches still show their Monte Carlo error."""
        where = self.chosen(weights, rng, each)
        return Draws(self.problem, self.w[where], self.precisions[where], {})

    def chosen(self, weights: Floats, rng: np.random.Generator, each: int = 1000) -> tuple[Any, ...]:
        """The index of those."""
        chains, length = self.w.shape[:2]
        count, cumulative = chains * min(each, length), np.cumsum(weights.ravel())
        chosen = np.searchsorted(cumulative, cumulative[-1] * (np.arange(count) + rng.random()) / count)
        return np.unravel_index(chosen.reshape(chains, -1), (chains, length))

    def thinned(self, most: int) -> "Draws":
        stride = -(-self.w.shape[1] // most)
        return Draws(self.problem, self.w[:, ::stride], self.precisions[:, ::stride], {})

    def by_chain(self) -> list["Draws"]:
        return [Draws(self.problem, w[None], h[None], {}) for w, h in zip(self.w, self.precisions, strict=True)]

    def outputs(self, x: Floats) -> Floats:
        return self.problem.network.predict(self.w, x)

    def f(self, x: Floats) -> Floats:
        """Each target's function, or each class's probability."""
        return self.problem.likelihood.mean(self.outputs(x))

    def predictive(self, x: Floats) -> Predictive:
        f = self.outputs(x)
        return of_draws(self.problem.likelihood, f.reshape(-1, *f.shape[2:]), np.concatenate(self.beta))

    def simulate(self, x: Floats, rng: np.random.Generator) -> Floats:
        """A new observation at each row, for each draw."""
        return self.problem.likelihood.simulate(self.outputs(x), self.beta[:, :, None], rng)
