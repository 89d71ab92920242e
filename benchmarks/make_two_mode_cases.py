"""Make posteriors with two modes, and answer them by importance sampling. It shares no code with Hyperprior.

    python benchmarks/make_two_mode_cases.py tests/reference/two_modes.json

Each case is a fast sine on few rows, for a 1-H-1 net. Its noise is raised until the "all noise" mode holds a fair
share of the mass. The proposal is the prior, mixed with Gaussians that are summed over every relabelling of the units.
"""

import argparse
import itertools
import json
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

PRIORS = {
    "gamma": ("gamma:1,0.1", "gamma:1,0.01", stats.loggamma(1, np.log(10)), stats.loggamma(1, np.log(100))),
    "default": (
        "loguniform:0.001,1e6",
        "loguniform:0.01,1e10",
        stats.uniform(np.log(1e-3), np.log(1e9)),
        stats.uniform(np.log(1e-2), np.log(1e12)),
    ),
}
DEFENSIVE = 0.3


class Posterior:
    """A point is H slopes, H biases, log α and log β. The output layer is integrated out."""

    def __init__(self, x: np.ndarray, y: np.ndarray, hidden: int, priors: str) -> None:
        self.x, self.y, self.hidden = x, y, hidden
        self.log_alpha, self.log_beta = PRIORS[priors][2:]
        self.cut = 0.7 - np.log(np.mean(y**2))  # A log β below this calls the data noise.
        self.broad_beta = stats.t(4, self.cut - 0.5, 0.5)

    def log_weight_prior(self, points: np.ndarray) -> np.ndarray:
        squares, a = (points[:, :-2] ** 2).sum(1), points[:, -2]
        return self.hidden * (a - np.log(2 * np.pi)) - 0.5 * np.exp(a) * squares + self.log_alpha.logpdf(a)

    def log_joint(self, points: np.ndarray) -> np.ndarray:
        units = np.tanh(points[:, : self.hidden, None] * self.x + points[:, self.hidden : -2, None])
        features = np.concatenate([units, np.ones_like(units[:, :1])], axis=1)
        a, b = points[:, -2], points[:, -1].clip(-10, 10)
        precision = np.exp(b)[:, None, None] * features @ features.transpose(0, 2, 1)
        precision += np.exp(a.clip(-10, 20))[:, None, None] * np.eye(self.hidden + 1)
        pull = np.exp(b)[:, None] * (features @ self.y)
        explained = (pull * np.linalg.solve(precision, pull[..., None])[..., 0]).sum(1)
        constant = (self.hidden + 1) * a + len(self.y) * (b - np.log(2 * np.pi))
        likelihood = 0.5 * (constant - np.linalg.slogdet(precision)[1] - np.exp(b) * (self.y @ self.y) + explained)
        return likelihood + self.log_weight_prior(points) + self.log_beta.logpdf(points[:, -1])

    def from_prior(self, count: int, rng: np.random.Generator) -> np.ndarray:
        a = self.log_alpha.rvs(count, random_state=rng)
        weights = rng.normal(size=(count, 2 * self.hidden)) * np.exp(-a / 2)[:, None]
        return np.column_stack([weights, a, self.broad_beta.rvs(count, random_state=rng)])

    def canonical(self, points: np.ndarray) -> np.ndarray:
        """Positive slopes, in order of where each unit turns. This only makes the Gaussians easier to fit."""
        slopes, biases = np.split(points[:, :-2], 2, axis=1)
        slopes, biases = np.abs(slopes), biases * np.sign(slopes)
        order = np.argsort(biases / slopes, axis=1)
        return np.hstack([np.take_along_axis(slopes, order, 1), np.take_along_axis(biases, order, 1), points[:, -2:]])


def relabellings(hidden: int) -> np.ndarray:
    matrices = []
    for order, signs in itertools.product(
        itertools.permutations(range(hidden)), itertools.product([-1, 1], repeat=hidden)
    ):
        matrix = np.eye(2 * hidden + 2)
        matrix[:-2, :-2] = np.kron(np.eye(2), np.eye(hidden)[list(order)] * signs)
        matrices.append(matrix)
    return np.array(matrices)


def importance_sample(
    posterior: Posterior, fitted_to: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Points and their log weights, from a proposal fitted to `fitted_to`."""
    mixture = GaussianMixture(8, reg_covar=2e-3, max_iter=30, tol=0.05, random_state=0).fit(
        posterior.canonical(fitted_to)
    )
    shares = np.concatenate([0.7 * mixture.weights_, 0.3 * mixture.weights_])
    means = np.tile(mixture.means_, (2, 1))
    covariances = np.concatenate([1.1 * mixture.covariances_, 2.5 * mixture.covariances_])
    size, group = means.shape[1], relabellings(posterior.hidden)

    # Each relabelled Gaussian's log density is linear in (x xᵀ, x, 1), so one product gives them all.
    copies = np.einsum("gij,kj->gki", group, means)
    precisions = np.einsum("gij,kjl,gml->gkim", group, np.linalg.inv(covariances), group)
    linear = np.einsum("gkij,gkj->gki", precisions, copies)
    constant = np.log(shares / len(group)) - 0.5 * (
        np.linalg.slogdet(2 * np.pi * covariances)[1] + (linear * copies).sum(2)
    )
    coefficients = np.concatenate([-0.5 * precisions.reshape(*linear.shape[:2], -1), linear, constant[..., None]], 2)
    coefficients = coefficients.reshape(-1, size * size + size + 1).T

    points, log_weights = [], []
    for _ in range(count // 1000):
        k = rng.choice(len(shares), round(1000 * (1 - DEFENSIVE)), p=shares)
        near = means[k] + (np.linalg.cholesky(covariances)[k] @ rng.normal(size=(len(k), size, 1)))[..., 0]
        new = np.vstack([near, posterior.from_prior(1000 - len(k), rng)])
        terms = np.hstack([(new[:, :, None] * new[:, None]).reshape(1000, -1), new, np.ones((1000, 1))])
        fitted = np.log(np.exp((terms @ coefficients).clip(min=-600)).sum(1))
        broad = posterior.log_weight_prior(new) + posterior.broad_beta.logpdf(new[:, -1])
        points.append(new)
        log_weights.append(
            posterior.log_joint(new) - np.logaddexp(np.log(1 - DEFENSIVE) + fitted, np.log(DEFENSIVE) + broad)
        )
    return np.concatenate(points), np.concatenate(log_weights)


def sharp_fits(posterior: Posterior, rng: np.random.Generator) -> np.ndarray:
    """Points near the best fits, by random hill-climbing from many steep starts."""
    slopes = rng.normal(0, 4, (600, posterior.hidden))
    points = np.column_stack([slopes, -slopes * rng.uniform(-2, 2, slopes.shape), np.tile([-2.5, 2.5], (600, 1))])
    heights = posterior.log_joint(points)
    for step in range(1500):
        trial = points + rng.normal(size=points.shape) * (rng.random(points.shape) < 0.4) * 10 ** rng.uniform(
            -1.7, 0, (600, 1)
        )
        trial[:, -2] = trial[:, -2].clip(max=-1.5)
        new = posterior.log_joint(trial)
        better = new > heights + np.log(rng.random(600)) * (step > 1000)
        points[better], heights[better] = trial[better], new[better]
    return points[heights > np.sort(heights)[-40] - 4]


def resample(points: np.ndarray, log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points to fit the next proposal to. The prior already covers small weights, and flattening adds variety."""
    flattened = np.where(points[:, -2] < 1.0, 0.7 * log_weights, -np.inf)
    return points[rng.choice(len(points), 3000, p=softmax(flattened))]


def make_case(index: int, draws: int) -> dict | None:
    rng = np.random.default_rng([2027, index])
    hidden, priors = 2 + index % 3, ("gamma", "default")[index // 3 % 2]
    x = np.sort(rng.uniform(-2, 2, rng.integers(16, 33))).round(4)
    signal = np.sin(rng.uniform(0.65, 0.9) * (hidden + 0.6) * x + rng.uniform(0, 2 * np.pi))
    errors, wanted, noise = rng.normal(size=len(x)), rng.uniform(0.1, 0.8), 0.1
    fitted_to = sharp_fits(Posterior(x, signal + noise * errors, hidden, priors), rng)
    while True:
        posterior = Posterior(x, (signal + noise * errors).round(4), hidden, priors)
        points, log_weights = importance_sample(posterior, fitted_to, 20_000, rng)
        fitted_to = resample(points, log_weights, rng)
        mass = softmax(log_weights) @ (points[:, -1] < posterior.cut)
        if mass > wanted:
            break
        noise *= 1.12 if mass < 0.01 else 1.04
    for _ in range(3):
        fitted_to = resample(*importance_sample(posterior, fitted_to, 50_000, rng), rng)
    points, log_weights = importance_sample(posterior, fitted_to, draws, rng)
    weights, is_noise = softmax(log_weights), points[:, -1] < posterior.cut
    mass = weights @ is_noise
    # Two modes: both hold mass, and the density of log β dips between them.
    density = np.histogram(points[:, -1], posterior.cut + np.arange(-1.5, 4, 0.25), weights=weights)[0]
    dip = (np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]) - 1.5 * density).max()
    if not (0.05 < mass < 0.95 and dip > 0.003):
        return None
    return {
        "hidden": hidden,
        "alpha": PRIORS[priors][0],
        "beta": PRIORS[priors][1],
        "log_evidence": round(logsumexp(log_weights) - np.log(len(weights)), 3),
        "log_evidence_se": round(np.sqrt((weights**2).sum()), 3),
        "cut": round(posterior.cut, 4),
        "noise_mass": round(mass, 3),
        "noise_mass_se": round(np.sqrt(((weights * (is_noise - mass)) ** 2).sum()), 3),
        "x": x.tolist(),
        "y": posterior.y.tolist(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tries", type=int, default=54)
    parser.add_argument("--draws", type=int, default=600_000)
    given = parser.parse_args()
    cases = Parallel(-1, verbose=5)(delayed(make_case)(index, given.draws) for index in range(given.tries))
    given.out.write_text("[\n" + ",\n".join(json.dumps(case) for case in cases if case) + "\n]\n")
