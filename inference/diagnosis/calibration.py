"""Simulation-based calibration: draw the truth from the prior, and see where it ranks in each posterior."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hyperprior.inference.approximations.evidence import refine
from hyperprior.inference.approximations.exact import fit_exact
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.reference import sample_reference
from hyperprior.inference.sampling.search.rounds import search
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_PROBES_AMONG, _PROBES_OUTSIDE = 2, 1
_GAUSSIAN_DRAWS = 1000


@dataclass(frozen=True)
class Simulation:
    """A problem whose targets were drawn from its own model, and the weights and precisions behind them."""

    problem: Problem
    w: Floats
    h: Floats
    rows: Floats  # The training rows, then the probes at which f is ranked.

    @classmethod
    def draw(cls, problem: Problem, probes: Probes, rng: np.random.Generator) -> "Simulation":
        """The targets are used as drawn: standardising them again would change the model."""
        network = problem.network
        h = np.array([prior.quantile(rng.random()) for prior in problem.priors])
        w = rng.normal(size=network.n_weights) / np.sqrt(h[network.group])
        y = problem.likelihood.simulate(network.predict(w, problem.x), problem.precision(h[problem.n_groups :]), rng)
        rows = np.vstack([problem.x, probes.among[:_PROBES_AMONG], probes.outside[:_PROBES_OUTSIDE]])
        return cls(replace(problem, y=y), w, h, rows)

    def ranks(self, h: Floats, f: Floats, rng: np.random.Generator) -> Floats:
        """The share of draws below the truth, for each of `quantity_names`: uniform if the draws are right."""
        truth = self._quantities(self.h[None], self.problem.network.predict(self.w[None], self.rows))
        below = (self._quantities(h, f) < truth).sum(0)
        return (below + rng.random(len(below))) / (len(h) + 1)

    def ranks_in_draws(self, draws: Draws, rng: np.random.Generator) -> Floats:
        return self.ranks(draws.precisions.reshape(-1, len(self.h)), np.concatenate(draws.outputs(self.rows)), rng)

    def ranks_in_gaussian(self, gaussian: Gaussian, counts: Floats, rng: np.random.Generator) -> Floats:
        """f is linearised. Each precision gets the Gamma that the method's own count and squares imply."""
        problem, squares = self.problem, self.problem.squares(gaussian.w, gaussian.h)
        h = [
            prior.conditional_quantile(rng.random(_GAUSSIAN_DRAWS), counts[j], squares[j])
            for j, prior in enumerate(problem.priors)
        ]
        steps = rng.normal(size=(_GAUSSIAN_DRAWS, len(self.w))) @ gaussian.root
        f, slopes = problem.network.linearised(gaussian.w, self.rows)
        return self.ranks(np.column_stack(h), f + (steps @ slopes).transpose(1, 2, 0), rng)

    def _quantities(self, h: Floats, f: Floats) -> Floats:
        problem, rows = self.problem, len(self.problem.y)
        precision = problem.precision(h[:, problem.n_groups :])
        log_likelihood = problem.likelihood.log_density(f[:, :rows], problem.y, precision).sum((1, 2))
        return np.column_stack([np.log(h[:, problem.free]), log_likelihood, f[:, rows:].reshape(len(f), -1)])


def quantity_names(problem: Problem, probes: Probes) -> list[str]:
    places = [f"probe {i + 1} among the data" for i in range(len(probes.among[:_PROBES_AMONG]))]
    places += ["a probe outside the data"] * len(probes.outside[:_PROBES_OUTSIDE])
    return [
        *(f"log {problem.precision_names[j]}" for j in problem.free),
        "log likelihood",
        *(f"f[{output}] at {place}" for place in places for output in problem.network.outputs),
    ]


def run_trial(
    problem: Problem, probes: Probes, budget: Budget, restarts: int, curvature: str, seed: int
) -> dict[str, Any]:
    """One simulation, fitted by every method exactly as `check` would. `exact` has no ranks without a mode."""
    workers = Workers(seed, cores=1)
    rng = workers.rng("simulation")
    simulation = Simulation.draw(problem, probes, rng)
    problem = simulation.problem
    found = search(problem, restarts, workers, budget.search_effort)
    reference = sample_reference(Task(problem, found, probes, budget, workers)).kept
    fits = refine(problem, found.for_fitting, curvature, workers)
    ranks = {
        "reference": simulation.ranks_in_draws(reference.draws, rng).tolist(),
        "evidence": simulation.ranks_in_gaussian(fits[0].gaussian, fits[0].counts, rng).tolist(),
    }
    if exact := fit_exact(problem, fits, curvature, workers).gaussian:
        ranks["exact"] = simulation.ranks_in_gaussian(exact, problem.counts, rng).tolist()
    return {"certified": reference.convergence.certified, "ranks": ranks}
