"""The approximations of a hierarchical model. Each gives draws of points, from which the model predicts."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pymc as pm
from scipy.special import logsumexp, softmax

from hyperprior.inference.hierarchical.integrals import Cover, Quadrature
from hyperprior.inference.hierarchical.nested import EXACT, Marginal, Summit, ascended, summit
from hyperprior.inference.hierarchical.search import Peak, climb
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.translation import Translation
from hyperprior.models.types import Floats

DRAWS = 4000
_FEWEST_POINTS = 8  # That an average may rest on, in effect.
_ADVI_STEPS = 30_000
_PLACEMENTS, _SETTLED = 30, 1e-3  # Of quadrature nodes; and the squared step, in sds, at which they may stay.
_VANISHED = 10.0  # How far a scale's log falls on the way to a spike, in units or posterior sds, whichever is more.


@dataclass(frozen=True)
class Refusal:
    """Why a method has no answer. Unless that is `conclusive` the fault may lie with our numerics, not the method."""

    reason: str
    conclusive: bool = True


_NO_PEAK = Refusal(
    "Laplace's method finds no smooth peak from any start: the density has a kink, a flat direction or a spike. "
    "There is no Gaussian to predict with."
)


@dataclass(frozen=True)
class Approximate:
    points: Floats  # (draw, coordinate).
    h: Floats  # The hyperparameters that it fixes, or their means.
    log_evidence: float | None = None


@dataclass(frozen=True)
class Setting:
    model: Translation
    rough: Peak | None  # The best smooth mode of the search.
    workers: Workers

    @cached_property
    def peak(self) -> Peak | None:
        """To full precision, where rounding allows."""
        return self.rough and (climb(self.model.function, self.rough.start, self.rough, 100 * EXACT) or self.rough)

    @cached_property
    def cover(self) -> Cover | None:
        if not (self.peak and len(self.peak.start.h)):
            return None
        return Cover.of(self.model.function, self.peak, self.workers.rng("cover"), self.workers)


def at_fixed(latent: Summit, h: Floats, rng: np.random.Generator, log_evidence: float | None = None) -> Approximate:
    w = latent.point + rng.normal(size=(DRAWS, len(latent.point))) @ latent.root.T
    return Approximate(np.hstack([w, np.tile(h, (DRAWS, 1))]), h, log_evidence)


def evidence(setting: Setting, rng: np.random.Generator) -> Approximate | Refusal:
    """h at the peak of Laplace's p(h, D), and the Gaussian in w there. Its evidence is Laplace's in h too."""
    peak = setting.peak
    return at_fixed(peak.latent, peak.start.h, rng, peak.log_evidence) if peak and peak.latent else _NO_PEAK


def averaged(setting: Setting, rng: np.random.Generator) -> Approximate | Refusal:
    """The Gaussians in w, averaged over h by Laplace's p(h, D), as INLA does."""
    if not (cover := setting.cover) or not np.isfinite(cover.laplace).any():
        return _NO_PEAK
    shares = softmax(cover.laplace)
    if 1 / (shares**2).sum() < _FEWEST_POINTS:
        return Refusal("The hyperparameters' posterior is too far from a Gaussian to average over.", conclusive=False)
    point = np.searchsorted(np.cumsum(shares), (np.arange(DRAWS) + rng.random()) / DRAWS).clip(max=len(shares) - 1)
    points = np.hstack([cover.w[point, np.arange(DRAWS) % cover.w.shape[1]], cover.h[point]])
    return Approximate(rng.permutation(points), shares @ cover.h, logsumexp(cover.laplace) - np.log(len(shares)))


def exact(setting: Setting, rng: np.random.Generator) -> Approximate | Refusal:
    """Wolpert's: the Gaussian at the peak of ∫ p(w, h, D) dh that is nearest the evidence's, with h at E[h | w, D].

    The nodes stay put during each climb, so that its values and gradients agree. Then they are placed anew.
    """
    if not ((peak := setting.peak) and peak.latent and peak.hyper):
        return Refusal("It is sought from the evidence's peak, and there is none.", conclusive=False)
    w, root, h, spread = peak.start.w, peak.latent.root, peak.start.h, peak.hyper.root
    for _ in range(_PLACEMENTS):
        setting.workers.check()
        if not (rule := Quadrature.at(setting.model.function, w, h, spread)):
            break
        h, spread = rule.peak.point, rule.peak.root
        if (peak.start.h - h > _VANISHED * np.maximum(1, np.linalg.norm(peak.hyper.root, axis=1))).any():
            return Refusal(
                "With the hyperparameters integrated out, the density climbs from the evidence's peak to a spike, "
                "where a scale vanishes. There is no Gaussian to predict with."
            )
        before, (w, root) = w, ascended(rule.slopes, w, root, 1e-6)
        if (np.linalg.solve(root, w - before) ** 2).sum() < _SETTLED:
            if mode := summit(rule.slopes, w, root, tolerance=1e-8, rounds=4):
                return at_fixed(mode, rule.integrate(mode.point)[2], rng)
            break
    return Refusal("The numerical integral over the hyperparameters led to no smooth peak.", conclusive=False)


def joint_map(setting: Setting, rng: np.random.Generator) -> Approximate | Refusal:
    """h at the peak that `pm.find_MAP` seeks, which is that of the density without Jacobians; and the Gaussian in w."""
    function = setting.model.function
    start = setting.peak.point if setting.peak else setting.model.start
    mode = summit(
        partial(function, jacobians=False), start, setting.peak.root if setting.peak else None, tolerance=1e-10
    )
    # Towards an edge the density levels off, and its peak seems ever wider.
    if (
        mode
        and setting.peak
        and (np.linalg.norm(mode.root, axis=1) > 100 * np.linalg.norm(setting.peak.root, axis=1)).any()
    ):
        mode = None
    if mode:
        w, h = np.split(mode.point, [function.n_latent])
        if latent := Marginal(function, w).given(h):
            return at_fixed(latent, h, rng)
    return Refusal(
        "The joint density has no smooth interior peak: it climbs to a spike, a kink or an edge, such as a scale of 0. "
        "`pm.find_MAP` would report wherever its optimiser gave up."
    )


def advi(setting: Setting, rng: np.random.Generator) -> Approximate | Refusal:
    """PyMC's mean-field ADVI, from the evidence's Gaussian if there is one."""
    model, peak, logger = setting.model, setting.peak, logging.getLogger("pymc")
    centre = peak.point if peak else model.start
    sds = 0.3 * np.linalg.norm(peak.root, axis=1) if peak else np.full(model.size, 0.1)
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        fitted = pm.fit(
            _ADVI_STEPS,
            model=model.model,
            start=model.as_pymc_point(centre),
            start_sigma=model.as_pymc_point(sds),
            obj_optimizer=pm.adam(learning_rate=2e-3),
            random_seed=int(rng.integers(2**31)),
            progressbar=False,
        )
    except FloatingPointError:
        return Refusal("ADVI's optimiser reached values that are not finite.")
    finally:
        logger.setLevel(level)
    mean, sd = (
        model.point_of({name: values[place] for name, place, *_ in fitted.groups[0].ordering.values()})
        for values in (fitted.mean.eval(), fitted.std.eval())
    )
    return Approximate(mean + sd * rng.normal(size=(DRAWS, model.size)), mean[model.n_latent :])


METHODS: dict[str, Callable[[Setting, np.random.Generator], Approximate | Refusal]] = {
    "evidence": evidence,
    "exact": exact,
    "averaged": averaged,
    "map": joint_map,
    "advi": advi,
}
