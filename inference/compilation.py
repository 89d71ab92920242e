"""Compiling the kernels, or loading them from the cache, before any clock starts."""

from functools import cache

import numpy as np

from hyperprior.inference.approximations.evidence import fit_evidence
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.inference.sampling.kernels.bridge import anneal_in_cell, log_ratios, proposals_in_cell
from hyperprior.inference.sampling.kernels.hamiltonian import Rungs, walk
from hyperprior.inference.sampling.kernels.jumps import align_all
from hyperprior.inference.sampling.kernels.tempering import anneal
from hyperprior.inference.sampling.proposals import build_mixture
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.sampling.tempering.ladder import BANDS, Ladder, Replicate
from hyperprior.inference.workers import Workers
from hyperprior.models.hyperpriors import Gamma
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem


@cache
def _toy() -> Problem:
    x = np.linspace(-1, 1, 6)[:, None]
    return Problem(Network(("x",), (1,), ("y",)), x, np.tanh(2 * x), Gamma(1, 1), Gamma(1, 1))


@cache
def compile_fitting() -> None:
    workers = Workers(cores=1)
    fit_evidence(_toy(), [rough_fits(_toy(), 1, workers)[0].start], "gauss-newton", workers)


@cache
def compile_sampling() -> None:
    problem, workers, two = _toy(), Workers(), np.ones(2)
    target, rng = problem.density.target(np.ones(1)), workers.rng("warm-up")
    compile_fitting()
    arviz()
    problem.alpha.quantile(0.5)
    metric = np.ones((2, 4)), np.empty((0, 0, 0)), np.empty((0, 0))
    rungs = Rungs(np.array([0.0, 1.0]), np.full((2, 2), 0.1), np.ones(2, np.int64), *metric, two, two, np.empty((0, 0)))
    mixture = build_mixture(problem.density.layout, [(np.ones(4), np.eye(4))], np.ones(1), rng)
    walk(target, rungs, mixture, 0, np.ones(4), 1, rng, 0.0)
    states, _ = anneal(target, rungs, np.ones(4), True, 1, rng)
    Replicate(target, 1.0, states, np.zeros(2, np.int64), rng).run(Ladder(rungs, (mixture,) * BANDS), 2, workers)
    align_all(mixture, states)
    log_ratios(target, mixture, 0, proposals_in_cell(mixture, 0, 1, rng))
    anneal_in_cell(target, rungs, mixture, 0, states, True, rng)
