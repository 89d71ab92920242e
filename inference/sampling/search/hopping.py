"""Basin hopping: disturb a unit or two of an optimum, climb to the next, and move there unless it is much worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.sampling.kernels.climb import climb
from hyperprior.inference.sampling.search.multistart import first_precisions, scatter, target_size, target_variances
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Fixed, Hyperprior, LogUniform
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_STIFFNESS = 10.0
_MEMORY, _STEPS = 48, 1000
_LOOKED_AT, _RANKED, _ENDS = 200, 24, 3
_APART = 5.0  # A separation that climbs which stop short of one optimum stay within.


@dataclass(frozen=True)
class Kind:
    """A way to hop. Each finds fits that the others miss."""

    most_alpha: float  # Above 10, α would shrink a poor start to nothing before it found a fit.
    tolerance: float  # Of each climb, in nats.
    temperature: float  # In nats: the mean loss that a hop may make.


QUICK = Kind(10.0, 2e-2, 12.0)  # Many short climbs.
STEEP = Kind(0.012, 3e-3, 15.0)  # Weights are all but free to grow, as units that nearly cancel need.
HOT = Kind(0.1, 5e-3, 35.0)
CAREFUL = Kind(10.0, 2e-3, 8.0)


class _Landscape:
    """The samplers' density with α and β free, within limits that keep a climb away from both spikes."""

    def __init__(self, problem: Problem, kind: Kind) -> None:
        size, variances = max(1.0, target_size(problem)), target_variances(problem)
        interpolates = 2 * problem.network.n_weights > problem.y.size
        self.problem = replace(
            problem,
            alpha=_within(problem.alpha, 1e-3 / size, kind.most_alpha / size),
            beta=_within(problem.beta, 0.01 / variances.max(), (3e3 if interpolates else 1e9) / variances.min()),
        )
        self._stiffness = np.full(problem.n_groups, _STIFFNESS)
        self._target = self.problem.density.target(self._stiffness)
        self._first_h = first_precisions(problem, 0.5 / size, 20)
        self._tolerance, self.gradients = kind.tolerance, 0

    def position(self, w: Floats, h: Floats | None = None) -> Floats:
        h = self.problem.inside_bounds(self._first_h if h is None else h)
        return self.problem.density.position(w, h, self._stiffness)

    def climb(self, position: Floats, goal: float = -np.inf) -> float:
        height, steps = climb(self._target, position, _STEPS, _MEMORY, self._tolerance, goal)
        self.gradients += steps + 10  # The rest of a hop costs about that many.
        return height

    def starts(self, positions: Floats) -> list[Start]:
        return list(map(Start, *self.problem.density.restore(positions, self._stiffness)))


def linearised_evidence(problem: Problem, start: Start) -> float:
    """Laplace's, at the start's own α and β. Height alone would favour the narrowest optima."""
    return Expansion(problem, start.w).log_evidence(start.h)


def _within(prior: Hyperprior, low: float, high: float) -> Hyperprior:
    if prior.fixed:
        return prior
    low, high = np.clip([low, high], prior.lower, prior.upper).tolist()
    return LogUniform(low, high) if low < high else Fixed(low)


def hop(
    problem: Problem, kind: Kind, starts: Sequence[Start], gradients: int, rng: np.random.Generator, workers: Workers
) -> list[Start]:
    """The few best optima that one run meets, by their evidence.

    It begins at the first of `starts`, or at random. Half of its hops take units from the others, if there are any.
    """

    def run() -> tuple[Floats, Floats]:
        landscape = _Landscape(problem, kind)
        position, *donors = [landscape.position(start.w, start.h) for start in starts] or [
            landscape.position(scatter(problem, rng))
        ]
        height = landscape.climb(position)
        optima = [(height, position)]
        while landscape.gradients < gradients:
            workers.check()
            trial = _disturbed(problem, position, donors, rng)
            goal = height - kind.temperature * rng.exponential()
            if (reached := landscape.climb(trial, goal)) > goal:
                position, height = trial, reached
                optima.append((height, position))
        ends = _different(landscape, np.array([position for _, position in sorted(optima, key=lambda pair: -pair[0])]))
        if len(ends) > 1:
            ends = sorted(ends, key=lambda end: -linearised_evidence(problem, end))[:_ENDS]
        return np.array([end.w for end in ends]), np.array([end.h for end in ends])

    return list(map(Start, *workers.journal.piece(run, rng)))


def _different(landscape: _Landscape, positions: Floats) -> list[Start]:
    """The first few optima that fit different functions. Repeats of the highest must not crowd out a broader one."""
    problem = landscape.problem
    # An optimum that is met again has the same precisions, whatever the labels of its units.
    precisions = positions[:, problem.density.n_sampled :].round(2)
    ends = landscape.starts(positions[np.sort(np.unique(precisions, axis=0, return_index=True)[1])[:_LOOKED_AT]])
    functions = problem.functions(np.array([end.w for end in ends]), np.array([end.h for end in ends]))
    return [ends[i] for i in functions.distinct(_APART)[:_RANKED]]


def _disturbed(problem: Problem, position: Floats, donors: list[Floats], rng: np.random.Generator) -> Floats:
    """A unit is redrawn, copied, blended, or rescaled and shifted. Or all are, a little; or a few are borrowed."""
    network, trial, unit_scale = problem.network, position.copy(), np.sqrt(_STIFFNESS)
    layout, index = problem.density.layout, int(rng.integers(len(network.hidden)))
    layer = layout.layers(trial)[index]
    unit, other = np.resize(rng.permutation(layer.shape[1]), 2)
    match int(rng.integers(12 if donors else 6)):
        case kind if kind >= 6:
            borrowed = layout.layers(donors[rng.integers(len(donors))])[index]
            count = min(int(rng.integers(1, 4)), layer.shape[1])
            places, sources = (rng.permutation(layer.shape[1])[:count] for _ in range(2))
            layer[:, places] = borrowed[:, sources]
        case 0:
            layer[:, unit] = unit_scale * network.layers(scatter(problem, rng))[index][:, unit]
        case 1:
            layer[:, unit] = layer[:, other] + rng.normal(0, unit_scale * np.exp(rng.uniform(-3, 0)), len(layer))
        case 2:
            layer[:, unit] = layer[:, [unit, other]] @ rng.normal(size=2)
        case 3:
            layer *= np.exp(rng.normal(0.2, 0.6) + rng.normal(0, 0.4, layer.shape[1]))
            layer[-1] += rng.normal(0, 0.7 * unit_scale, layer.shape[1])
        case kind:
            layer[:, unit] = layer[:, unit if kind == 4 else other] * np.exp(rng.normal())
            layer[-1, unit] += rng.normal(0, 1.5 * unit_scale)
    # A new unit starts silent, where the weights out of it are not integrated out.
    if index == len(network.hidden) - 1 and not (changed := (layer != layout.layers(position)[index]).any(0)).all():
        layout.layers(trial)[-1][:-1][changed] = 0
    # More noise smooths the way.
    trial[layout.n_weights + problem.n_groups :] -= max(0.0, rng.uniform(-0.75, 1.5))
    return trial
