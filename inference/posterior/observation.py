"""From what is known of the net's outputs to the predictive, under each likelihood."""

import numpy as np
from scipy.special import polygamma, roots_hermitenorm, softmax

from hyperprior.inference.posterior.classes import ClassPredictive
from hyperprior.inference.posterior.predictive import MixturePredictive, NormalPredictive, Predictive
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.likelihoods.categorical import Categorical
from hyperprior.models.likelihoods.student import StudentNoise
from hyperprior.models.likelihoods.varying import VaryingNoise
from hyperprior.models.types import Floats

_NOISE_LEVELS = 15


def of_draws(likelihood: Likelihood, f: Floats, beta: Floats) -> Predictive:
    """f is (draw, row, output), and β (draw, β)."""
    if isinstance(likelihood, Categorical):
        return ClassPredictive.of_draws(likelihood.mean(f))
    noise = likelihood.noise_scale(f, beta[:, None])
    return MixturePredictive(likelihood.mean(f), noise, degrees=likelihood.tail_degrees)


def of_gaussians(likelihood: Likelihood, f: Floats, covariances: Floats, beta: Floats, weights: Floats) -> Predictive:
    """For a mixture whose components have means (component, row, output), and a covariance of the outputs in a row."""
    if isinstance(likelihood, Categorical):
        return ClassPredictive.of_gaussians(
            likelihood.logits(f), likelihood.logits(likelihood.logits(covariances), -2), weights
        )
    variances, noise = np.einsum("...kk->...k", covariances), beta[:, None] ** -0.5
    if isinstance(likelihood, StudentNoise):
        shares, u = _latent_precisions(likelihood.degrees)
        return _joined(f, noise * u**-0.5, np.sqrt(variances), np.outer(shares, weights))
    if isinstance(likelihood, VaryingNoise):  # Given each level g, the mean is Gaussian.
        (nodes, shares), targets = roots_hermitenorm(_NOISE_LEVELS), beta.shape[1]
        nodes, level_sd = nodes[:, None, None, None], np.sqrt(variances[..., targets:]) + 1e-150
        pull = covariances.diagonal(targets, -2, -1) / level_sd
        given = f + nodes * np.concatenate([pull, level_sd], axis=-1)
        within = np.sqrt((variances[..., :targets] - pull**2).clip(min=0))
        scale = likelihood.noise_scale(given, beta[:, None])
        return _joined(likelihood.mean(given), scale, within, np.outer(shares / shares.sum(), weights))
    if len(weights) == 1:
        return NormalPredictive(f[0], np.sqrt(variances[0]), np.sqrt(variances[0] + noise[0] ** 2))
    return MixturePredictive(f, noise, np.sqrt(variances), weights)


def _latent_precisions(degrees: float) -> tuple[Floats, Floats]:
    """The trapezoid rule in log u, for the u ~ Gamma(ν/2, ν/2) that makes Student's noise a mixture of Gaussians."""
    sd = float(np.sqrt(polygamma(1, degrees / 2)))
    log_u = np.arange(-50 / degrees - 5 * sd, min(6 * sd, 4.0), min(0.8 * sd, 0.7))
    return softmax(degrees / 2 * (log_u - np.exp(log_u))), np.exp(log_u)[:, None, None, None]


def _joined(f: Floats, noise: Floats, within: Floats, weights: Floats) -> MixturePredictive:
    """One mixture, from arrays that begin (node, component)."""
    f, noise, within = (np.concatenate(each) for each in np.broadcast_arrays(f, noise, within))
    return MixturePredictive(f, noise, within, weights.ravel())
