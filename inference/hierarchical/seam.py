"""What the samplers ask of a model and of its fits, answered for a `Hierarchy` and its `Peak`s.

Each function that is registered here has a net's answer by default. Nothing else in `sampling/` tells the two apart.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hyperprior.inference.approximations.evidence import fit_from
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.hierarchical.search import Landscape, Peak, climb
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling import convergence
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.chains import choose_stiffness, start_near
from hyperprior.inference.sampling.policy import Terrain
from hyperprior.inference.sampling.proposals import Component, laplace_component
from hyperprior.inference.sampling.reference import MOST_BRIDGED_WEIGHTS, terrain_of
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.hierarchy import NO_STIFFNESS, Hierarchy
from hyperprior.models.types import Floats

NO_PROBES: Any = None  # Those are a net's inputs.


@dataclass(frozen=True, eq=False)
class HierarchyTask(Task):
    landscape: Landscape

    @classmethod
    def of(cls, landscape: Landscape, budget: Budget, workers: Workers) -> "HierarchyTask":
        problem: Any = landscape.problem
        return cls(problem, landscape.search, NO_PROBES, budget, workers, landscape)

    @cached_property
    def fits(self) -> list[Any]:
        return self.landscape.peaks


def points_of(draws: Draws) -> Floats:
    """A hierarchy's draws hold its unconstrained hyperparameters where a net's hold the precisions."""
    return np.concatenate([draws.w, draws.precisions], axis=-1)


def _terrain(task: HierarchyTask) -> Terrain:
    """Bridges come first wherever they can serve, since they cost far less than a ladder."""
    bridgeable = task.landscape.countable and task.problem.density.n_sampled <= MOST_BRIDGED_WEIGHTS
    return Terrain(
        rugged=task.search.rugged,
        sharp=bridgeable,
        many_optima=False,
        bridgeable=bridgeable,
        temperable=True,
        dear=True,
    )


def _component(problem: Hierarchy, fit: Peak, stiffness: Floats) -> Component:
    root = problem.density.whitened(fit.root)
    return problem.density.position(fit.start.w, fit.start.h, stiffness), root @ root.T


def _start_near(problem: Hierarchy, fit: Peak, stiffness: Floats, rng: np.random.Generator) -> Floats:
    function, step = problem.density.function, fit.root @ rng.normal(size=len(fit.root))
    # A Gaussian is a poor guide to a funnel, so a start that is far less likely than its draws should be is drawn in.
    points = fit.point + np.append(0.5 ** np.arange(8), 0)[:, None] * step
    heights = function(points)[0]
    point = points[np.argmax(heights > heights[-1] - 10 - len(step))]
    return problem.density.position(point[: function.n_latent], point[function.n_latent :], stiffness)


def _fit_from(problem: Hierarchy, start: Start, workers: Workers) -> Peak:
    return climb(problem.density.function, start) or Peak(start, np.diag(problem.density.scales), -np.inf)


def _hyperparameters(problem: Hierarchy, draws: Draws) -> dict[str, Floats]:
    return {problem.precision_names[j]: draws.precisions[..., j] for j in problem.free}


def _invariants(problem: Hierarchy, draws: Draws, probes: None) -> dict[str, Floats]:
    """No symmetry is known, so every coordinate must converge, and the log density too."""
    function, points = problem.density.function, points_of(draws)
    latent = dict(zip(function.latent_names, np.moveaxis(draws.w, -1, 0), strict=True))
    heights = function(points.reshape(-1, function.size))[0].reshape(points.shape[:2])
    return _hyperparameters(problem, draws) | latent | ({"the log density": heights} if np.ptp(heights) else {})


_ANSWERS: dict[Any, Any] = {
    choose_stiffness: lambda *_: NO_STIFFNESS,
    start_near: _start_near,
    laplace_component: _component,
    fit_from: _fit_from,
    convergence.hyperparameters: _hyperparameters,
    convergence.checked_quantities: _invariants,
    convergence.fits_of: lambda problem, draws: problem.functions(draws.w, draws.precisions).values,
    convergence.implied: lambda *_: [],  # There is no closed form.
}
for _question, _answer in _ANSWERS.items():
    _question.register(Hierarchy, _answer)
terrain_of.register(HierarchyTask, _terrain)
