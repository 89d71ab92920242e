"""The approximations of a hierarchical model. Each gives draws of points, which the model itself turns into predictions."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pymc as pm
from scipy.special import logsumexp, softmax

from hyperprior.inference.hierarchical.integrals import Cover, Quadrature
from hyperprior.inference.hierarchical.nested import EXACT, Marginal, Summit, summit
from hyperprior.inference.hierarchical.search import Peak, climb
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.translation import Translation
from hyperprior.models.types import Floats

DRAWS = 4000
_FEWEST_POINTS = 8  # That an average may rest on, in effect.
_ADVI_STEPS = 30_000
_NO_PEAK = (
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


def evidence(setting: Setting, rng: np.random.Generator) -> Approximate | str:
    """h at the peak of Laplace's p(h, D), and the Gaussian in w there. Its evidence is Laplace's in h too."""
    peak = setting.peak
    return at_fixed(peak.latent, peak.start.h, rng, peak.log_evidence) if peak and peak.latent else _NO_PEAK


def averaged(setting: Setting, rng: np.random.Generator) -> Approximate | str:
    """The Gaussians in w, averaged over h by Laplace's p(h, D), as INLA does."""
    if not (cover := setting.cover) or not np.isfinite(cover.laplace).any():
        return _NO_PEAK
    shares = softmax(cover.laplace)
    if 1 / (shares**2).sum() < _FEWEST_POINTS:
        return "The posterior of the hyperparameters is too far from its Gaussian to be averaged over by few points."
    point = np.searchsorted(np.cumsum(shares), (np.arange(DRAWS) + rng.random()) / DRAWS).clip(max=len(shares) - 1)
    points = np.hstack([cover.w[point, np.arange(DRAWS) % cover.w.shape[1]], cover.h[point]])
    return Approximate(rng.permutation(points), shares @ cover.h, logsumexp(cover.laplace) - np.log(len(shares)))


def exact(setting: Setting, rng: np.random.Generator) -> Approximate | str:
    """Wolpert's: the Gaussian at the peak of ∫ p(w, h, D) dh that is nearest the evidence's, with h at E[h | w, D]."""
    if not ((peak := setting.peak) and peak.latent and peak.hyper):
        return _NO_PEAK
    function, h, root = setting.model.function, peak.start.h, peak.hyper.root

    def slopes(points: Floats) -> tuple[Floats, Floats]:
        # Points come together only for a curvature, whose differences must share their nodes.
        setting.workers.check()
        if not (rule := Quadrature.at(function, points.mean(0), h, root)):
            return np.full(len(points), -np.inf), np.zeros(points.shape)
        values, gradients, _ = zip(*map(rule.integrate, points), strict=True)
        return np.array(values), np.array(gradients)

    mode = summit(slopes, peak.start.w, peak.latent.root, tolerance=1e-6, rounds=4)
    if not (mode and (rule := Quadrature.at(function, mode.point, h, root))):
        return (
            "With the hyperparameters integrated out, the density has no interior mode near the evidence's: it climbs "
            "to a spike, where a scale vanishes. There is no Gaussian to predict with."
        )
    return at_fixed(mode, rule.integrate(mode.point)[2], rng)


def joint_map(setting: Setting, rng: np.random.Generator) -> Approximate | str:
    """h at the peak that `pm.find_MAP` seeks, which is that of the density without Jacobians; and the Gaussian in w."""
    function = setting.model.function
    start = setting.peak.point if setting.peak else setting.model.start
    mode = summit(partial(function, jacobians=False), start, setting.peak and setting.peak.root, tolerance=1e-10)
    # Towards an edge the density levels off, and its peak seems ever wider.
    if mode and setting.peak and (np.linalg.norm(mode.root, axis=1) > 100 * np.linalg.norm(setting.peak.root, axis=1)).any():
        mode = None
    if mode:
        w, h = np.split(mode.point, [function.n_latent])
        if latent := Marginal(function, w).given(h):
            return at_fixed(latent, h, rng)
    return (
        "The joint density has no smooth interior peak: it climbs to a spike, a kink or an edge, such as a scale of 0. "
        "`pm.find_MAP` would report wherever its optimiser gave up."
    )


def advi(setting: Setting, rng: np.random.Generator) -> Approximate | str:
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
        return "ADVI's optimiser reached values that are not finite."
    finally:
        logger.setLevel(level)
    mean, sd = (
        model.point_of({name: values[place] for name, place, *_ in fitted.groups[0].ordering.values()})
        for values in (fitted.mean.eval(), fitted.std.eval())
    )
    return Approximate(mean + sd * rng.normal(size=(DRAWS, model.size)), mean[model.n_latent :])


# A string says why the method has no answer.
METHODS: dict[str, Callable[[Setting, np.random.Generator], Approximate | str]] = {
    "evidence": evidence,
    "exact": exact,
    "averaged": averaged,
    "map": joint_map,
    "advi": advi,
}
