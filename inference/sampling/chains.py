"""Markov chains on the posterior: starting them, running them on, and collecting their draws."""

from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from scipy import linalg

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.approximations.evidence import EvidenceFit, functions_of
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.walker import OnProgress, Stretch, Tuning, Walker, moves_a_draw
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_SHORT_DRAWS = 1200
_SHRINKAGES = np.append(0.5 ** np.arange(1, 8), 0)
_FIRM = 30.0  # Nats that doubling the weights must cost, for the data to hold them fully.
_RADIAL_WEIGHT = 0.1  # By trial: the ESS is flat from 0.02 to 0.5, and collapses at 0 if noise is tiny.


@dataclass(frozen=True)
class Chain:
    stiffness: Floats  # Its coordinates; see `models/kernels/target.py`.
    stretches: tuple[Stretch, ...] = ()


def most_different(problem: Problem, fits: list[EvidenceFit], count: int) -> list[EvidenceFit]:
    """The first fit, then each time the one whose function is farthest from those taken."""
    functions = functions_of(problem, fits)
    distances = replace(functions, information=functions.information[0]).separation(functions.values[:, None])
    taken = [0]
    while len(taken) < len(fits):
        nearest = distances[taken].min(0)
        nearest[taken] = -1
        taken.append(int(nearest.argmax()))
    return [fits[taken[i % len(taken)]] for i in range(count)]


@singledispatch
def choose_stiffness(problem: Problem, fit: EvidenceFit) -> Floats:
    """λ for each α, from how firmly the data hold the sampled weights under it.

    Changing log α at a fixed position rescales those weights. The data resist with curvature Q = wᵀHw, where H
    is their curvature with any other weights free; λ grows with Q, and with the share γ/N that they determine.
    """
    gaussian, sampled = fit.gaussian, problem.density.sampled
    if not len(sampled):
        return np.zeros(problem.n_groups)
    counts = problem.counts[: problem.n_groups]
    parts = gaussian.w[sampled, None] * problem.network.membership[sampled]
    factor = np.linalg.qr(gaussian.root[:, sampled], mode="r")
    radial = (linalg.solve_triangular(factor, parts, trans="T") ** 2).sum(0) - gaussian.alpha * (parts**2).sum(0)
    determined = fit.gamma / np.maximum(counts - fit.gamma, 1e-3)
    stiffness = gaussian.alpha * (determined + _RADIAL_WEIGHT * np.maximum(radial, 0) / counts)
    if problem.likelihood.has_noise:
        return stiffness
    # Classes that can be separated resist only a shrinking of the weights, so α goes far below the fit's.
    at_fit, grown = problem.log_likelihood(np.outer([1, 2], gaussian.w), np.empty((2, 0))).sum(1)
    return stiffness * np.clip((at_fit - grown) / _FIRM, 0, 1) ** 2


@singledispatch
def start_near(problem: Problem, fit: EvidenceFit, stiffness: Floats, rng: np.random.Generator) -> Floats:
    """A position about one conditional sd from a fit."""
    w, h = fit.gaussian.w, fit.gaussian.h
    curvature = Expansion(problem, w).precision(h, "gauss-newton").diagonal()
    h = problem.inside_bounds(h * np.exp(rng.normal(0, 0.1, len(h))))
    start = problem.density.position(w + rng.normal(size=len(w)) / np.sqrt(curvature), h, stiffness, rng)
    if problem.density.log_density(start[None], stiffness)[0] > -np.inf:
        return start
    # Varying noise can all but vanish on some rows. The density cannot be computed there, and no chain could leave.
    smaller = np.tile(start, (len(_SHRINKAGES), 1))
    smaller[:, : problem.density.n_sampled] *= _SHRINKAGES[:, None]
    return smaller[np.nanargmax(problem.density.log_density(smaller, stiffness))]


class Chains:
    """Independent chains, each from a start in coordinates of its own, and the draws that they have kept."""

    def __init__(self, problem: Problem, starts: list[tuple[Floats, Floats]], workers: Workers) -> None:
        """Each of `starts` is a stiffness and a position."""
        self._problem, self._workers, self.spent, self._discarded = problem, workers, 0, 0
        self._walkers = [
            Walker(problem, *start, workers.rng("chain", i), workers.journal) for i, start in enumerate(starts)
        ]
        self._kept = [Chain(stiffness) for stiffness, _ in starts]

    @property
    def kept(self) -> int:
        """Draws of each chain since the last `retune`."""
        return self.spent - self._discarded

    def extend(self, length: int) -> None:
        def advance(index: int, on_progress: OnProgress) -> Chain:
            walker, chain = self._walkers[index], self._kept[index]
            if not self.spent:
                walker.warm_up(lambda _: on_progress(0))
            stretch = walker.draw(length * moves_a_draw(self._problem), on_progress)
            return Chain(chain.stiffness, (*chain.stretches, stretch))

        stage = f"Sampling: draws {self.spent + 1:,} to {self.spent + length:,} of each chain"
        self._kept = self._workers.map_with_progress(stage, advance, range(len(self._kept)))
        self.spent += length

    def retune(self, tuning: Tuning) -> None:
        """The draws so far become warm-up."""
        for walker in self._walkers:
            walker.retune(tuning)
        self._kept, self._discarded = [Chain(chain.stiffness) for chain in self._kept], self.spent

    def draws(self, most: int) -> Draws:
        return collect(self._problem, self._kept, min(most, self.kept), self._workers)


def short_run(
    problem: Problem, near: Draws, stiffness: Floats, name: str, workers: Workers, weights: Floats | None = None
) -> Draws:
    """A short run of a posterior close to that of `near`. Its draws, by `weights`, start the chains."""
    rng = workers.rng(name)
    starts = near.resampled(np.ones(near.w.shape[:2]) if weights is None else weights, rng, 1)
    positions = [
        (stiffness, problem.density.position(w, h, stiffness, rng))
        for w, h in zip(starts.w[:, 0], np.clip(starts.precisions[:, 0], *problem.bounds), strict=True)
    ]
    own = replace(workers, seed=int(rng.integers(2**62)), progress=lambda _, done: workers.progress(name, done))
    chains = Chains(problem, positions, own)
    chains.extend(_SHORT_DRAWS // len(positions))
    return chains.draws(chains.spent)


def collect(problem: Problem, chains: list[Chain], most: int, workers: Workers) -> Draws:
    """Thin each chain to at most `most` draws, and draw the output layer that goes with each."""
    length = sum(len(stretch.positions) for stretch in chains[0].stretches)
    stride = -(-length // most)
    kept = length // stride

    def intervals(pieces: list[Floats]) -> Floats:
        joined = np.concatenate(pieces)[length - kept * stride :]
        return joined.reshape(kept, stride, *joined.shape[1:])

    def restored(index: int) -> tuple[Floats, Floats]:
        chain = chains[index]
        positions = intervals([stretch.positions for stretch in chain.stretches])[:, -1].copy()
        return problem.density.restore(positions, chain.stiffness, workers.rng("output layer", index))

    w, h = zip(*workers.map(restored, range(len(chains))), strict=True)
    every = {
        name: np.array([intervals([stretch.statistics[name] for stretch in chain.stretches]) for chain in chains])
        for name in chains[0].stretches[0].statistics
    }
    statistics = {name: values[..., -1] for name, values in every.items()}
    # Thinning must hide no divergence.
    statistics["divergences"] = every["divergences"].sum(-1)
    statistics["diverging"] = every["diverging"].any(-1)
    statistics["transitions"] = np.full((len(chains), kept), stride)
    divergent = [
        problem.density.restore(where, chain.stiffness)[1]
        for chain, counts in zip(chains, every["divergences"], strict=True)
        for where in [intervals([stretch.positions for stretch in chain.stretches])[counts > 0]]
    ]
    return Draws(problem, np.array(w), np.array(h), statistics, np.concatenate(divergent))
