"""The two ways to integrate over the hyperparameters: of Laplace's marginal, and of the joint density at one w."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import scipy
from scipy.special import logsumexp, ndtri, softmax

from hyperprior.inference.hierarchical.nested import Marginal, Summit, holding, summit
from hyperprior.inference.hierarchical.search import Peak
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.hierarchy import LogDensity
from hyperprior.models.types import Floats

_DEGREES = 4  # A scale's log has an exponential tail, which no Gaussian covers.
_DRAWS_A_POINT = 64
_GRIDS = {1: (41, 4.0), 2: (21, 3.5), 3: (11, 3.0)}  # By the number of hyperparameters: points along t, and its end.


def _spread_evenly(count: int, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Sobol points of a standard multivariate t, and its log density at each."""
    uniform = scipy.stats.qmc.Sobol(size + 1, rng=rng).random(count).clip(1e-9, 1 - 1e-9)
    z = ndtri(uniform[:, 1:]) / np.sqrt(scipy.stats.chi2.ppf(uniform[:, :1], _DEGREES) / _DEGREES)
    return z, _standard_t(size).logpdf(z)


@dataclass(frozen=True, eq=False)
class Cover:
    """Values of h that are spread over a peak's t distribution q, with draws of w from Laplace's Gaussian at each."""

    function: LogDensity
    peak: Peak
    h: Floats  # (point, coordinate).
    w: Floats  # (point, draw, coordinate).
    laplace: Floats  # log Laplace's p(h, D)/q(h). It is −∞ where there is no Gaussian.
    importance: Floats  # log p(w, h, D)/q(w, h), for each draw.

    @classmethod
    def of(cls, function: LogDensity, peak: Peak, rng: np.random.Generator, workers: Workers) -> "Cover":
        assert peak.hyper
        count = 512 if function.size <= 150 else 128
        h = peak.hyper.point + _spread_evenly(count, len(peak.start.h), rng)[0] @ peak.hyper.root.T
        w = np.zeros((count, _DRAWS_A_POINT, function.n_latent))
        cover = cls(function, peak, h, w, np.full(count, -np.inf), np.full(w.shape[:2], -np.inf))
        for n, own in enumerate(h):
            workers.check()
            workers.progress("Averaging over the hyperparameters", n / count)
            if fit := cover.given(own):
                w[n] = fit.point + rng.normal(size=w.shape[1:]) @ fit.root.T
                cover.laplace[n], cover.importance[n] = (
                    fit.log_integral - cover.log_q(own),
                    cover.log_ratio(w[n], own, fit),
                )
        return cover

    def given(self, h: Floats) -> Summit | None:
        assert self.peak.latent
        return Marginal(self.function, self.peak.start.w, self.peak.latent.root).given(h)

    def log_q(self, h: Floats) -> float:
        assert self.peak.hyper
        root = self.peak.hyper.root
        z = np.linalg.solve(root, h - self.peak.hyper.point)
        return float(_standard_t(len(h)).logpdf(z) - np.linalg.slogdet(root)[1])

    def log_ratio(self, w: Floats, h: Floats, fit: Summit) -> Floats:
        heights = self.function(np.hstack([w, np.tile(h, (len(w), 1))]))[0]
        return np.where(np.isfinite(heights), heights, -np.inf) - fit.log_gaussian(w) - self.log_q(h)


@cache
def _standard_t(size: int) -> Any:
    return scipy.stats.multivariate_t(np.zeros(size), df=_DEGREES)


@dataclass(frozen=True, eq=False)
class Quadrature:
    """log ∫ p(w, h, D) dh ≈ log Σ exp(`log_weights`) p(w, `nodes`, D), for w near that which placed the nodes."""

    function: LogDensity
    peak: Summit  # Of p(h | w, D).
    nodes: Floats
    log_weights: Floats

    @classmethod
    def at(cls, function: LogDensity, w: Floats, h: Floats, root: Floats | None = None) -> "Quadrature | None":
        """The trapezoid rule in t, at sinh t sds from the peak in h. For over three hyperparameters, Sobol points."""
        peak = summit(holding(function, np.concatenate([w, h]), slice(len(w), None)), h, root, tolerance=1e-8)
        if peak is None:
            return None
        z, log_weights = _rule(len(h))
        return cls(function, peak, peak.point + z @ peak.root.T, log_weights + np.linalg.slogdet(peak.root)[1])

    def integrate(self, w: Floats) -> tuple[float, Floats, Floats]:
        """Wolpert's log p(w, D), its gradient, and E[h | w, D]."""
        values, gradients = self.function(np.hstack([np.tile(w, (len(self.nodes), 1)), self.nodes]))
        usable = np.isfinite(values) & np.isfinite(gradients).all(1)
        if not usable.any():
            return -np.inf, np.zeros(len(w)), self.peak.point
        logs = (values + self.log_weights)[usable]
        shares = softmax(logs)
        return float(logsumexp(logs)), shares @ gradients[usable, : len(w)], shares @ self.nodes[usable]

    def slopes(self, points: Floats) -> tuple[Floats, Floats]:
        values, gradients, _ = zip(*map(self.integrate, points), strict=True)
        return np.array(values), np.array(gradients)


@cache
def _rule(size: int) -> tuple[Floats, Floats]:
    if size not in _GRIDS:
        z, log_densities = _spread_evenly(256, size, np.random.default_rng(0))
        return z, -log_densities - np.log(len(z))
    count, end = _GRIDS[size]
    t = np.array(list(product(np.linspace(-end, end, count), repeat=size)))
    return np.sinh(t), np.log(np.cosh(t) * 2 * end / (count - 1)).sum(1)
