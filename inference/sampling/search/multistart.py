"""The simplest search: climb from many random starts."""

from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.sampling.kernels.climb import climb
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Fixed, LogUniform
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

# α is held during the search, or it would shrink a poor start to nothing before it found a fit.
# The weak level finds sharp, wiggly fits and the firm one smooth fits.
_ALPHA_LEVELS = (0.05, 0.5)
_LARGE_NET, _PRUNING_LEVEL = 100, 15.0  # With more weights, the best fits grow from nets that were first cut back.
_STEPS = 250  # Three times as many where the output layer must be climbed too.


def multistart(problem: Problem, count: int, workers: Workers) -> list[Start]:
    """The best `count` of many optimised random starts, preferring those that fit different functions."""
    size = target_size(problem)
    if not problem.network.hidden:
        return [Start(np.zeros(problem.network.n_weights), first_precisions(problem, 1e-2 / size, 1))]
    tries = max(count, int(np.clip(1e6 / (problem.n_values * problem.network.n_weights), 8, 128)))
    pruning = [_PRUNING_LEVEL] if problem.network.n_weights > _LARGE_NET else []
    levels = [level / max(1.0, size) for level in (*pruning, *_ALPHA_LEVELS)]
    found = workers.map(lambda i: _search_at(problem, levels[i], tries, workers, i), range(len(levels)))
    return _distinct_first(problem, list(chain.from_iterable(zip(*found, strict=True))))[:count]


def all_noise(problem: Problem) -> Start:
    """The start for the mode near w = 0, which calls the data noise."""
    alpha = problem.alpha.quantile(0.9) if problem.alpha.proper else 1e6
    return Start(np.zeros(problem.network.n_weights), first_precisions(problem, alpha, 1))


def first_precisions(problem: Problem, alpha: float, signal_to_noise: float) -> Floats:
    beta = signal_to_noise / target_variances(problem)[: len(problem.noisy_targets)]
    return np.concatenate([np.full(problem.n_groups, alpha), beta])


def target_size(problem: Problem) -> float:
    return float(np.mean(problem.likelihood.bulk(problem.y) ** 2)) or 1.0


def target_variances(problem: Problem) -> Floats:
    variances = problem.likelihood.bulk(problem.y).var(0)
    return np.where(variances > 0, variances, 1.0)


def _search_at(problem: Problem, alpha: float, tries: int, workers: Workers, index: int) -> list[Start]:
    """Optimised starts at one α, best first."""
    rng, variances = workers.rng("search", index), target_variances(problem)
    if problem.alpha.fixed:
        alpha = min(alpha, problem.alpha.lower) if index == 0 else problem.alpha.lower
    # β is capped so that the search does not chase the noise.
    held = replace(problem, alpha=Fixed(alpha), beta=LogUniform(0.01 / variances.max(), 3e3 / variances.min()))
    stiffness = np.zeros(problem.n_groups)
    target = held.density.target(stiffness)
    h = first_precisions(problem, alpha, 20)
    positions = np.array([held.density.position(scatter(problem, rng), h, stiffness) for _ in range(tries)])
    heights = []
    for position in positions:
        workers.check()
        heights.append(
            climb(target, position, _STEPS * (1 if problem.density.n_integrated else 3), 8, 1e-5, -np.inf)[0]
        )
    w, h = held.density.restore(positions, stiffness)
    return [Start(w[i], h[i]) for i in np.argsort(-np.array(heights))]


def scatter(problem: Problem, rng: np.random.Generator) -> Floats:
    """Random hidden weights, from gentle to steep, with each first-layer unit turning near some row."""
    network, x = problem.network, problem.x
    w = np.zeros(network.n_weights)
    layers = network.layers(w)
    spread = x.std(0)
    steepness = np.exp(rng.uniform(np.log(0.5), np.log(8))) / max(1, int(np.count_nonzero(spread))) ** 0.5
    layers[0][:-1] = rng.normal(0, steepness, layers[0][:-1].shape) / np.where(spread > 0, spread, np.inf)[:, None]
    centres = x[rng.integers(len(x), size=network.hidden[0])]
    layers[0][-1] = rng.normal(0, 0.3, len(centres)) - (centres * layers[0][:-1].T).sum(1)
    for index, (below, _) in enumerate(pairwise(network.hidden), start=1):
        layers[index][:] = rng.normal(0, 1 / np.sqrt(below), layers[index].shape)
    return w


def _distinct_first(problem: Problem, starts: list[Start]) -> list[Start]:
    first = problem.functions(
        np.array([start.w for start in starts]), np.array([start.h for start in starts])
    ).distinct()
    return [starts[i] for i in first + [i for i in range(len(starts)) if i not in first]]
