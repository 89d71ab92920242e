"""The time of one gradient, its share of the machine's peak arithmetic rate, and its growth with the rows.

./run python benchmarks/kernel.py DATA
"""

import sys
import timeit
from pathlib import Path

import numba
import numpy as np
from problems import PROBLEMS, friedman, train_and_test

import hyperprior as hp
from hyperprior.models.kernels.jit import YES
from hyperprior.models.kernels.simd import LANES, load, total
from hyperprior.models.kernels.target import Target, log_density
from hyperprior.models.problem import Problem

TANH_FLOPS = 34


@numba.njit
def multiply_adds(start: np.ndarray, count: int) -> float:
    """Ten independent chains in registers, which is the most that a core can do."""
    a, b, c, d, e, f = (
        load(start, 0, 0),
        load(start, 1, 0),
        load(start, 2, 0),
        load(start, 3, 0),
        load(start, 4, 0),
        load(start, 5, 0),
    )
    g, h, i, j, k = load(start, 6, 0), load(start, 7, 0), load(start, 8, 0), load(start, 9, 0), load(start, 10, 0)
    for _ in range(count):
        a, b, c, d, e = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k
        f, g, h, i, j = f * k + k, g * k + k, h * k + k, i * k + k, j * k + k
    return total(a + b + c + d + e + f + g + h + i + j)


@numba.njit
def gradients(target: Target, position: np.ndarray, count: int) -> None:
    gradient = np.empty(len(position))
    for _ in range(count):
        log_density(target, position, 1.0, gradient, YES)


def seconds_a_gradient(problem: Problem) -> float:
    position = np.random.default_rng(0).normal(0, 0.3, problem.density.n_sampled + len(problem.priors))
    target = problem.density.target(np.ones(problem.n_groups))
    return min(timeit.repeat(lambda: gradients(target, position, 200), number=1, repeat=7)) / 200


def flops(problem: Problem) -> float:
    """The operations that the algebra needs, without padding."""
    network, targets = problem.network, problem.y.shape[1]
    size, deeper = network.hidden[-1] + 1, problem.density.n_sampled - np.prod(network.layout.shapes[0])
    layers = 4 * problem.density.n_sampled + 2 * deeper + (TANH_FLOPS + 3) * sum(network.hidden)
    return len(problem.y) * (layers + 3 * size**2 + 6 * size * targets) + targets * size**3


if __name__ == "__main__":
    start = np.random.default_rng(0).uniform(0.1, 0.9, (11, LANES))
    peak = 20 * LANES * 1e7 / min(timeit.repeat(lambda: multiply_adds(start, 10**7), number=1, repeat=5))
    print(f"Peak of one core: {peak / 1e9:.0f} GFLOP/s")
    for name, (_, options) in PROBLEMS.items():
        problem = hp.build_problem(*train_and_test(name, Path(sys.argv[1]))[0], **options)
        if not problem.density.collapsed or not problem.network.activation.smooth:  # `flops` counts no other.
            continue
        seconds = seconds_a_gradient(problem)
        print(f"{name}: {1e6 * seconds:.1f} µs, {flops(problem) / seconds / peak:.0%} of peak")
    few, many = (seconds_a_gradient(hp.build_problem(*friedman(rows), hidden=16)) for rows in (1000, 10_000))
    print(f"From 1,000 to 10,000 rows: {many / few:.1f} times")
