"""Left-out residuals: where each target falls in the prediction made without its row, as a normal score."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, log_softmax, logsumexp, ndtri, ndtri_exp, stdtr

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.statistics import MAX_PARETO_K, smooth
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

# Every row is used, as any one may be an outlier. The more there are, the less each moves the posterior, and the
# fewer draws it takes to leave it out.
_VALUES, _FEWEST_DRAWS, _MOST_DRAWS = 1_000_000, 32, 1000
_EVEN = 0.8  # Weights that keep this share of the draws need no smoothing.
_MOST_LEVERAGE = 0.9  # Beyond this, Monte Carlo error would decide 1 − v.


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of one target, in the order of the rows. If the model is right, z is close to independent N(0, 1).

    Of a class, y is 1 or 0, the fit is its probability with the row left out, and z is their difference.
    """

    target: str
    inputs: tuple[str, ...]
    x: Floats  # This, y and the fit are in the user's units.
    y: Floats
    fit: Floats
    f: Floats  # The fit in the model's units.
    z: Floats
    hard: NDArray[np.bool_]  # Rows whose Pareto k is bad.
    of_class: str | None = None

    def on_rows(self, kept: NDArray[np.bool_]) -> "Residuals":
        return replace(self, **{name: getattr(self, name)[kept] for name in ("x", "y", "fit", "f", "z", "hard")})


def left_out_residuals(draws: Draws, data: Data) -> list[Residuals]:
    """z = Φ⁻¹ P(Y ≤ y | the other rows), by Pareto-smoothed importance sampling. Of two classes, the later has them."""
    problem = draws.problem
    count = int(np.clip(_VALUES // problem.n_values, _FEWEST_DRAWS, _MOST_DRAWS))
    draws = draws.thinned(max(1, count // len(draws.w)))
    parts = np.array_split(np.arange(len(data.y)), 1 + problem.n_values * _FEWEST_DRAWS // _VALUES)
    f, z, hard = map(np.concatenate, zip(*(_block(draws, problem.on_rows(rows)) for rows in parts), strict=True))
    if data.classes:
        return [
            Residuals(
                data.targets[0], data.inputs, data.x, 1.0 * (data.y[:, 0] == c), f[:, c], f[:, c], z[:, c], hard, name
            )
            for c, name in enumerate(data.classes)
            if c or len(data.classes) > 2
        ]
    fit = data.y_scale.to_user(f)
    return [
        Residuals(target, data.inputs, data.x, data.y[:, t], fit[:, t], f[:, t], z[:, t], hard)
        for t, target in enumerate(data.targets)
    ]


def _block(draws: Draws, part: Problem) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    likelihood, outputs = part.likelihood, np.concatenate(draws.outputs(part.x))
    precision, f = part.precision(np.concatenate(draws.beta)), likelihood.mean(outputs)
    log_weights, hard = _leaving_out(likelihood.log_density(outputs, part.y, precision).sum(-1))
    if not likelihood.has_noise:
        p = np.einsum("dr,drc->rc", np.exp(log_weights), f)
        return p, (part.y == np.arange(p.shape[1])) - p, hard
    scores = (part.y - f) / likelihood.noise_scale(outputs, precision)
    if likelihood.tail_degrees < np.inf:
        scores = -np.sign(scores) * ndtri(stdtr(likelihood.tail_degrees, -np.abs(scores)).clip(min=1e-300))
    return f.mean(0), np.where(hard[:, None], _by_moments(scores), _reweighted(scores, log_weights)), hard


def _leaving_out(log_likelihood: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The log weights ∝ 1/likelihood that leave each row out, (draw, row); and the rows at which they are unsound."""
    log_weights, k = log_softmax(-log_likelihood, axis=0), np.zeros(log_likelihood.shape[1])
    for row in np.flatnonzero(np.exp(2 * log_weights).sum(0) * len(log_weights) > 1 / _EVEN):
        smoothed = smooth(-log_likelihood[:, row])
        log_weights[:, row], k[row] = smoothed.log_weights, smoothed.pareto_k
    return log_weights, k > MAX_PARETO_K


def _reweighted(scores: Floats, log_weights: Floats) -> Floats:
    """Φ⁻¹ Σ weight Φ(score), worked in the nearer tail, where the logs keep their precision."""
    side = np.where(scores.mean(0) > 0, -1.0, 1.0)
    log_tail = logsumexp(log_weights[..., None] + log_ndtr(side * scores), axis=0)
    return side * ndtri_exp(np.minimum(log_tail, -1e-16))


def _by_moments(scores: Floats) -> Floats:
    """If a row's score is N(m, v) over the posterior, then dividing out its likelihood gives z = m/√(1 − v).

    Reweighting cannot reach the fits that ignore such a row, and would understate an outlier that the net bends to.
    """
    return scores.mean(0) / np.sqrt(1 - np.minimum(scores.var(0), _MOST_LEVERAGE))
