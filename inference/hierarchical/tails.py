"""Did the chains reach the tails of the hyperparameters? R-hat cannot tell if all stop short of a funnel's neck."""

import numpy as np
from scipy.special import logsumexp

from hyperprior.inference.hierarchical.integrals import Cover
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.regions.bridge import balanced

_EDGE, _MOST_BEYOND = 0.01, 0.025  # The share of the draws beyond an edge, and the share of the mass that may be.
_BRIDGED_DRAWS = 128


def missed_tail(draws: Draws, cover: Cover) -> tuple[int, str] | None:
    """The hyperparameter that has far more mass than draws in one tail, if any has, and a sentence on it.

    That mass is found by importance sampling, which is at its best in a neck, where the prior holds w. It is taken as
    a share of the total that a bridge to the draws finds. So a poor Gaussian weakens the test, but raises no alarm.
    """
    if not np.isfinite(cover.importance).any():
        return None
    w, h = (np.concatenate(values) for values in (draws.w, draws.precisions))
    chosen = np.linspace(0, len(h) - 1, _BRIDGED_DRAWS).astype(int)
    ours = [cover.log_ratio(w[i][None], h[i], fit)[0] for i in chosen if (fit := cover.given(h[i]))]
    each = logsumexp(cover.importance, axis=1) - np.log(cover.importance.shape[1])
    total = float(logsumexp(each) - np.log(len(each)))
    if len(ours) < _BRIDGED_DRAWS / 2:
        return None
    shares = np.exp(each - max(total, balanced(np.array(ours), cover.importance.ravel(), 1).value))

    low, high = np.quantile(h, [_EDGE, 1 - _EDGE], axis=0)
    beyond = shares[:, None, None] * np.stack([cover.h < low, cover.h > high], axis=-1)
    mass, se = beyond.mean(0), beyond.std(0) / np.sqrt(len(beyond))
    j, side = np.unravel_index((mass - se).argmax(), mass.shape)
    if mass[j, side] - se[j, side] < _MOST_BEYOND:  # Sobol points err by far less than this se of random ones.
        return None
    return int(j), (
        f"The chains do not reach {('low', 'high')[side]} values of {cover.function.hyper_names[j]}: importance "
        f"sampling finds {mass[j, side]:.1%} ± {se[j, side]:.1%} of the mass beyond all but {_EDGE:.0%} of the draws."
    )
