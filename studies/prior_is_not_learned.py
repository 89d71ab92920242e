"""Does the evidence let the data choose the prior?"""

from typing import Any

import numpy as np
from scipy import stats

import hyperprior as hp
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, holds

GRID = np.linspace(-60, 60, 24_001)
HYPERPRIOR, NOISE = hp.Gamma(1, 1), 0.3
READINGS = (1.0, 3.0, 6.0)


def normalised(density: Floats) -> Floats:
    return density / np.trapezoid(density, GRID)


def total_variation(one: Floats, other: Floats) -> float:
    return float(np.trapezoid(np.abs(one - other), GRID) / 2)


def run(workers: Workers, kept: Checkpoints) -> Findings:
    """One weight, read twice with known noise: a linear model whose only input is 0, so that the weight is its bias."""
    # Theorem 1: log p(w) is linear in w² only if its curvature, Var(α | w)/4, is 0.
    priors = (hp.Fixed(1.0), hp.LogUniform(0.9, 1.1), HYPERPRIOR, hp.Flat(10))
    curvature = {str(prior): float(np.diff(prior.log_marginal(1, [0.5, 1, 1.5]), 2).item() / 0.25) for prior in priors}
    true = np.exp(HYPERPRIOR.log_marginal(1, GRID**2))
    shown = np.flatnonzero(np.abs(GRID - 2) < 6)[::5]
    cases, prior_lines, posterior_lines = [], [Line("true prior", GRID[shown], true[shown], "k-")], []
    for reading in READINGS:
        model: dict[str, Any] = {
            "hidden": 0,
            "alpha": HYPERPRIOR,
            "beta": hp.Fixed(NOISE**-2 / 2),
            "standardize": False,
        }
        alpha = hp.fit([0.0, 0.0], [reading] * 2, **model).approximations["evidence"].alpha[0]
        fitted, likelihood = stats.norm.pdf(GRID, 0, alpha**-0.5), stats.norm.pdf(GRID, reading, NOISE)
        exact, approximate = normalised(true * likelihood), normalised(fitted * likelihood)
        near = np.abs(GRID - reading) < 4 * NOISE
        cases.append(
            {
                "reading": reading,
                "alpha": alpha,
                "prior_tv": total_variation(true, fitted),
                "posterior_tv": total_variation(exact, approximate),
                "prior_error_near": np.abs(true - fitted)[near].sum() / np.abs(true - fitted).sum(),
                "posterior_error_near": np.abs(exact - approximate)[near].sum() / np.abs(exact - approximate).sum(),
            }
        )
        prior_lines.append(Line(f"at α′, reading {reading:g}", GRID[shown], fitted[shown], "--"))
        posterior_lines += [
            Line("true", GRID[shown], exact[shown], "k-"),
            Line(f"at α′, reading {reading:g}", GRID[shown], approximate[shown], "--"),
        ]

    def each(key: str, form: str = ".2f") -> str:
        return ", ".join(format(case[key], form) for case in cases)

    fixed, *spread = curvature.values()
    return Findings(
        f"{WOLPERT}, section 3",
        [
            Claim(
                "Theorem 1: the prior on w is Gaussian only if α is known.",
                "The curvature of log p(w) in w², which is 0 for a Gaussian, is "
                + "; ".join(f"{abs(value):.4f} under {name}" for name, value in curvature.items())
                + ".",
                holds(abs(fixed) < 1e-9 and min(spread) > 1e-6),
            ),
            Claim(
                "The evidence procedure gives a data-dependent approximation to a prior that the data cannot change.",
                f"Readings of {each('reading', 'g')} give α′ = {each('alpha')}, and Gaussians at total variations of "
                f"{each('prior_tv')} from the one true prior.",
                holds(min(case["prior_tv"] for case in cases) > 0.05),
            ),
            Claim(
                "An error in the prior reaches the posterior only where the likelihood is large.",
                f"The posteriors are off by only {each('posterior_tv', '.3f')}. Within 4 noise sds of a reading lie "
                f"{each('prior_error_near', '.0%')} of the prior's error, and {each('posterior_error_near', '.1%')} of "
                "the posterior's.",
                holds(all(c["posterior_tv"] < c["prior_tv"] and c["posterior_error_near"] > 0.99 for c in cases)),
            ),
        ],
        "The hyperprior fixes the prior on the weights before any data arrive. α′ only picks the Gaussian that best "
        "stands in for it where these data put the weights, which is why a poor prior can give a good posterior.",
        {"curvature": curvature, "cases": cases},
        f"One weight under α ~ {HYPERPRIOR}, read with noise sd {NOISE}.",
        [Panel("Priors", "w", "density", prior_lines), Panel("Posteriors", "w", "density", posterior_lines)],
    )
