"""Hierarchical PyMC models, each with its answer by quadrature. Nothing here uses the package."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import special, stats

SCHOOLS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


@dataclass(frozen=True)
class Truth:
    log_evidence: float
    mean: np.ndarray  # Of mu and log tau.
    sd: np.ndarray


def on_grid(log_joint, mu, log_tau):
    logs = log_joint(*(points := np.meshgrid(mu, log_tau, indexing="ij")))
    p = special.softmax(logs)
    mean = np.array([(p * each).sum() for each in points])
    sd = np.sqrt([(p * each**2).sum() for each in points] - mean**2)
    return Truth(special.logsumexp(logs) + np.log(np.diff(mu)[0] * np.diff(log_tau)[0]), mean, sd)


def log_hyperprior(mu, log_tau, scale):
    return stats.norm.logpdf(mu, 0, scale) + stats.halfnorm.logpdf(np.exp(log_tau), scale=scale) + log_tau


def _groups(count, scale, centred, observe):
    with pm.Model(coords={"group": [f"g{i}" for i in range(count)]}) as model:
        mu, tau = pm.Normal("mu", 0, scale), pm.HalfNormal("tau", scale)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="group")
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="group"), dims="group")
        observe(theta)
    return model


@dataclass(frozen=True)
class NormalGroups:
    y: np.ndarray
    se: np.ndarray
    centred: bool = False
    scale: float = 10.0

    def model(self):
        return _groups(
            len(self.y), self.scale, self.centred, lambda f: pm.Normal("y", f, self.se, observed=self.y, dims="group")
        )

    def log_joint(self, mu, log_tau):
        sd = np.hypot(np.exp(log_tau)[..., None], self.se)
        return stats.norm.logpdf(self.y, np.asarray(mu)[..., None], sd).sum(-1) + log_hyperprior(
            mu, log_tau, self.scale
        )

    def truth(self):
        return on_grid(self.log_joint, np.linspace(-40, 40, 401), np.linspace(-12, 5, 341))


@dataclass(frozen=True)
class CountedGroups:
    """Successes in three trials, or Poisson counts."""

    y: np.ndarray
    binary: bool
    scale: float = 2.0

    def model(self):
        def observe(f):
            if self.binary:
                return pm.Binomial("y", 3, logit_p=f, observed=self.y, dims="group")
            return pm.Poisson("y", pm.math.exp(f), observed=self.y, dims="group")

        return _groups(len(self.y), self.scale, False, observe)

    def log_likelihood(self, y, f):
        if self.binary:
            return np.log(special.comb(3, y)) + y * f - 3 * np.logaddexp(0, f)
        return y * f - np.exp(f) - special.gammaln(y + 1)

    def log_joint(self, mu, log_tau):
        z = np.linspace(-8, 8, 321)
        f, weights = mu[..., None] + np.exp(log_tau)[..., None] * z, stats.norm.pdf(z) * (z[1] - z[0])
        return log_hyperprior(mu, log_tau, self.scale) + sum(
            count * np.log(np.exp(self.log_likelihood(y, f)) @ weights + 1e-300)
            for y, count in zip(*np.unique(self.y, return_counts=True), strict=True)
        )

    def truth(self):
        return on_grid(self.log_joint, np.linspace(-3, 3, 101), np.linspace(-9, 2.5, 181))


@dataclass(frozen=True)
class TwoModes:
    """The groups' mean is mu², and the prior favours the positive root."""

    y: np.ndarray

    def model(self):
        with pm.Model() as model:
            mu, tau = pm.Normal("mu", 0.6, 1.5), pm.LogNormal("tau", 0, 0.5)
            pm.Normal("y", pm.Normal("theta", mu**2, tau, shape=len(self.y)), 0.3, observed=self.y)
        return model

    def log_joint(self, mu, log_tau):
        each = stats.norm.logpdf(self.y, mu[..., None] ** 2, np.hypot(np.exp(log_tau), 0.3)[..., None])
        return each.sum(-1) + stats.norm.logpdf(mu, 0.6, 1.5) + stats.norm.logpdf(log_tau, 0, 0.5)

    def truth(self):
        return on_grid(self.log_joint, np.linspace(-4, 4, 801), np.linspace(-3, 3, 121))


def _cases():
    rng = np.random.default_rng(0)
    return {
        "normal": NormalGroups(*SCHOOLS),
        "normal, centred": NormalGroups(rng.normal(3, 4, 12), np.ones(12), centred=True),
        "centred funnel": NormalGroups(*SCHOOLS, centred=True),
        "binary": CountedGroups(rng.binomial(3, special.expit(rng.normal(0.3, 2, 100))), binary=True),
        "poisson": CountedGroups(rng.poisson(np.exp(rng.normal(1, 0.7, 30))), binary=False),
        "two modes": TwoModes(rng.normal(4, 1, 10)),
    }


CASES = _cases()
