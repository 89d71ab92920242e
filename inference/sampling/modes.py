"""The posterior's modes, told apart by the function they fit and not by their weights."""

from dataclasses import dataclass, replace

import numpy as np

from hyperprior.inference.approximations.evidence import EvidenceFit, functions_of
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import Estimate, posterior_mean
from hyperprior.models.functions import Functions, same_function_within
from hyperprior.models.problem import Problem
from hyperprior.models.types import Ints

_VISITS = 10
MANY_OPTIMA = 20  # From this γ on, optima abound that differ in detail, and need not be modes of the mass.


def contenders(fits: list[EvidenceFit]) -> list[EvidenceFit]:
    """The fits that may hold real mass, best first."""
    fits = sorted(fits, key=lambda fit: -fit.log_evidence)
    return [fit for fit in fits if fit.rivals(fits[0])]


@dataclass(frozen=True, eq=False)
class Modes:
    """The best fit of each mode, and its function at the training rows."""

    fits: list[EvidenceFit]
    functions: Functions

    @classmethod
    def among(cls, problem: Problem, fits: list[EvidenceFit]) -> "Modes":
        """A fit starts a new mode unless its function is within the reach of a better one's."""
        f = functions_of(problem, fits)

        def same(i: int, j: int) -> bool:
            apart = max(f[i].separation(f.values[j]), f[j].separation(f.values[i]))
            return bool(apart < same_function_within(max(fits[i].gamma.sum(), fits[j].gamma.sum())))

        leaders: list[int] = []
        for i in range(len(fits)):
            if not any(same(i, leader) for leader in leaders):
                leaders.append(i)
        return cls([fits[i] for i in leaders], f[leaders])

    def apart_from(self, draws: Draws) -> "Modes":
        """Among `MANY_OPTIMA`, fits that lie within the cloud of the draws are one mode."""
        if len(self.fits) == 1 or self.fits[0].gamma.sum() < MANY_OPTIMA:
            return self
        few = draws.thinned(100)
        cloud = draws.problem.functions(few.w, few.precisions)
        centre = Functions(cloud.values.mean((0, 1)), np.median(cloud.information, axis=(0, 1)))
        within = centre.separation(self.functions.values) < 2 * np.quantile(centre.separation(cloud.values), 0.99)
        kept = np.flatnonzero(~within | (np.cumsum(within) == 1))
        return Modes([self.fits[i] for i in kept], self.functions[kept])

    def assign(self, draws: Draws) -> Ints:
        """The mode whose function is nearest to each draw's: (chain, draw)."""
        if len(self.fits) == 1:
            return np.zeros(draws.w.shape[:2], np.int64)
        modes = [Functions(values, self.functions.information[0]) for values in self.functions.values]
        return np.argmin([draws.problem.separations(draws.w, draws.precisions, mode) for mode in modes], axis=0)

    def label(self, draws: Draws) -> Draws:
        """The same draws, with each one's mode among their statistics."""
        return replace(draws, statistics=draws.statistics | {"mode": self.assign(draws)})

    def all_visited(self, draws: Draws) -> bool:
        """Whether every chain enters every mode again and again, so that its time there is a true weight."""
        if len(self.fits) == 1:
            return True
        labels = draws.statistics["mode"]
        for k, fit in enumerate(self.fits):
            # To be nearer to this mode than to the others is not yet to be in it.
            apart = draws.problem.separations(draws.w, draws.precisions, self.functions[k])
            near = apart < same_function_within(fit.gamma.sum())
            for away, inside in zip(labels != k, near & (labels == k), strict=True):
                if (np.diff(inside[away | inside].astype(int)) > 0).sum() < _VISITS:
                    return False
        return True


def masses(labels: Ints, count: int = 0) -> list[Estimate]:
    """The share of the draws in each of at least `count` modes."""
    return [posterior_mean((labels == k).astype(float)) for k in range(max(count, int(labels.max()) + 1))]
