"""The evidence P(D | α, β) as a surface: the true one from the draws, and the one that MacKay's procedure climbs."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.approximations.curvature import Expansion
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.models.normal import log_normal
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

_LEAST_DRAWS = 20  # The true surface is left blank where fewer draws than this carry it.


@dataclass(frozen=True)
class Surface:
    """Heights in nats on a grid of (log α, log β), for the precisions at `pair` in h. NaN is unknown."""

    pair: tuple[int, int]
    log_alpha: Floats
    log_beta: Floats
    height: Floats

    @property
    def peak(self) -> tuple[float, float]:
        a, b = np.unravel_index(np.nanargmax(self.height), self.height.shape)
        return float(self.log_alpha[a]), float(self.log_beta[b])


def true_surface(draws: Draws, include: Floats | None = None, points: int = 121) -> Surface | None:
    """log P(D | α, β) − log P(D) = log E[p(α | w) p(β | w)] − log p(α) p(β), with any other precisions averaged over.

    It is for the first β and the α that the data pin down best, on a grid that also covers the h `include`.
    """
    problem = draws.problem
    if problem.alpha.fixed or problem.beta.fixed:
        return None
    pair = int(np.log(draws.alpha).std((0, 1)).argmin()), problem.n_groups
    grids, logs = [], []
    for j in pair:
        ends = np.log(
            [*np.quantile(draws.precisions[..., j], [0.002, 0.998]), *([] if include is None else [include[j]])]
        )
        prior, squares, room = problem.priors[j], draws.squares[..., j].reshape(-1, 1), 0.12 * np.ptp(ends)
        low, high = np.log(np.clip(np.exp([ends.min() - room, ends.max() + room]), prior.lower, prior.upper))
        grid = np.linspace(low, high, points)
        grids.append(grid)
        logs.append(
            log_normal(problem.counts[j], squares, np.exp(grid)) - prior.log_marginal(problem.counts[j], squares)
        )
    tops = [values.max(0) for values in logs]
    by_alpha, by_beta = (np.exp(values - top) for values, top in zip(logs, tops, strict=True))
    total = np.maximum(by_alpha.T @ by_beta, 1e-150)
    carried = total**2 / np.maximum((by_alpha**2).T @ by_beta**2, 1e-300) >= _LEAST_DRAWS
    height = np.log(total / len(by_alpha)) + tops[0][:, None] + tops[1]
    return Surface(pair, grids[0], grids[1], np.where(carried, height, np.nan)) if carried.any() else None


def laplace_surface(problem: Problem, gaussian: Gaussian, like: Surface) -> Surface:
    """log P(D | h) for the net linearised at w_MP, with any other precisions held at their fitted values."""
    at = Expansion(problem, gaussian.w)
    stride = 4 if len(at.w) < 200 else 8 if len(at.w) < 1000 else 20
    log_alpha, log_beta = like.log_alpha[::stride], like.log_beta[::stride]

    def height(a: float, b: float) -> float:
        h = gaussian.h.copy()
        h[list(like.pair)] = np.exp([a, b])
        return at.log_evidence(h)

    return Surface(like.pair, log_alpha, log_beta, np.array([[height(a, b) for b in log_beta] for a in log_alpha]))
