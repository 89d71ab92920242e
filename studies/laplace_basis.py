"""How far does Laplace's method depend on the basis, and on there being one mode?"""

import math

import numpy as np
from scipy import stats

import hyperprior as hp
from hyperprior.inference.approximations.laplace import Laplace
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import KLAMI, Claim, Findings, Line, Panel, holds

COUNTS = (2, 3, 5, 10, 20, 50)


def share_found(count: int, basis: str) -> float:
    """Exercise 27.1: Laplace's value of ∫ e^(−λ) λ^(count − 1) dλ, over the true Γ(count)."""
    found = hp.laplace(lambda rate: (count - 1) * np.log(rate) - rate, count, basis)
    return math.exp(found.log_integral - math.lgamma(count))


def two_modes(x: Floats) -> Floats:
    return np.logaddexp(np.log(0.7) + stats.norm.logpdf(x, -3, 1), np.log(0.3) + stats.norm.logpdf(x, 3, 0.25))


def curve(fit: Laplace, x: Floats) -> Floats:
    return np.exp(fit.log_peak - 0.5 * (fit.cholesky.item() * (x - fit.mode)) ** 2)


def run(workers: Workers, kept: Checkpoints) -> Findings:
    shares = {basis: {str(r): share_found(r, basis) for r in COUNTS} for basis in ("identity", "log")}
    direct, in_log = shares.values()
    fits = {"broad": hp.laplace(two_modes, -2.0), "tall": hp.laplace(two_modes, 2.9)}
    found = {name: math.exp(fit.log_integral) for name, fit in fits.items()}
    x = np.linspace(-7, 5, 400)
    return Findings(
        f"{KLAMI}; exercise 27.1",
        [
            Claim(
                "The approximation depends on the basis, and a well-chosen one improves it.",
                f"For a Poisson rate λ after a count of 2, under a prior 1/λ, it finds {direct['2']:.5f} of the "
                f"integral in λ and {in_log['2']:.5f} in log λ. After a count of 10, {direct['10']:.5f} and "
                f"{in_log['10']:.5f}.",
                holds(all(abs(in_log[r] - 1) < abs(direct[r] - 1) for r in direct)),
            ),
            Claim(
                "It approximates only one mode of a density that has several.",
                f"Of a density that integrates to 1, it finds {found['broad']:.3f} from one start and "
                f"{found['tall']:.3f} from another, whose peak is the higher.",
                holds(max(found.values()) < 0.9),
            ),
        ],
        "Positive quantities are best expanded in their logs, as Hyperprior does with α and β. No basis recovers a "
        "missed mode, and the highest mode need not be the heaviest.",
        {"poisson": shares, "two_modes": found},
        "Left: the share of the integral that is missed. Right: a Gaussian at either peak ignores the other.",
        [
            Panel(
                "A Poisson rate",
                "count",
                "share missed",
                [
                    Line(label, COUNTS, [1 - share for share in each.values()], "o-")
                    for label, each in (("in λ", direct), ("in log λ", in_log))
                ],
                "xy",
            ),
            Panel(
                "Two modes",
                "x",
                "density",
                [Line("true", x, np.exp(two_modes(x)), "k-")]
                + [Line(f"Laplace at the {name} mode", x, curve(fit, x), "--") for name, fit in fits.items()],
            ),
        ],
    )
