"""How does the evidence embody Occam's razor, and how far does that rest on the prior?"""

from dataclasses import replace
from typing import Any

import numpy as np

import hyperprior as hp
from hyperprior.inference.selection.ranking import bayes_factor
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import KLAMI, Claim, Findings, Line, Panel, holds
from hyperprior.studies.linear import exact_log_evidence

POINTS = np.array([0.3, 0.5, 0.7, 0.8, 0.9])
X, Y = np.array([-8.0, -2.0, 6.0]), np.array([8.0, 10.0, 11.0])
KNOWN: dict[str, Any] = {"hidden": 0, "beta": hp.Fixed(1.0), "standardize": False}
INPUTS = {"flat": 0 * X, "sloped": X}  # An input of 0 leaves the bias alone to fit.


def exercise_28_1() -> dict[str, Any]:
    """Points on (−1, 1). H0 is uniform. H1 has density (1 + mx)/2, with m uniform on (−1, 1)."""

    def log_joint(m: Floats) -> Floats:
        return np.where(np.abs(m) <= 1, np.log((1 + m[:, None] * POINTS) / 2).sum(1) + np.log(0.5), -np.inf)

    grid = np.linspace(-1, 1, 4001)
    try:
        laplace = np.exp(hp.laplace(log_joint, 0.0).log_integral)
    except hp.InputError:
        laplace = None
    sloped, peak = np.exp(hp.marginalise(log_joint(grid), grid)), grid[log_joint(grid).argmax()]
    return {"uniform": 0.5 ** len(POINTS), "sloped": sloped, "peak": peak, "laplace": laplace}


def terms(x: Floats, sd: float) -> dict[str, float]:
    """The evidence's terms under N(0, sd²) priors, and KL(posterior ‖ prior)."""
    result = hp.fit(x, Y, alpha=hp.Fixed(sd**-2), **KNOWN)
    gaussian = result.approximations["evidence"]
    shrunk = gaussian.covariance / sd**2
    gained = 0.5 * (np.trace(shrunk) - len(shrunk) + gaussian.w @ gaussian.w / sd**2 - np.linalg.slogdet(shrunk)[1])
    return result.summary["approximations"]["evidence"]["log_evidence"] | {"information_gained": gained}


def over_data_sets(x: Floats, slopes: Floats) -> Floats:
    """The evidence of three points on a line through (mean x, 0), as a density of its slope."""
    problem = hp.build_problem(x, Y, **KNOWN)
    lines = [replace(problem, y=slope * (X - X.mean())[:, None]) for slope in slopes]
    logs = np.array([exact_log_evidence(each, np.ones(2)) for each in lines])
    return np.exp(logs - hp.marginalise(logs, slopes))


def run(workers: Workers, kept: Checkpoints) -> Findings:
    slopes = np.linspace(-3, 3, 301)
    spread = {name: over_data_sets(x, slopes) for name, x in INPUTS.items()}
    simple_wins = slopes[spread["flat"] > spread["sloped"]]
    sds = np.logspace(0, 4, 13)
    by_prior = {name: [terms(x, float(sd)) for sd in sds] for name, x in INPUTS.items()}
    flat, sloped = (np.array([each["value"] for each in found]) for found in by_prior.values())
    decade, wide, first = (flat - sloped)[-1] - (flat - sloped)[-4], by_prior["sloped"][3], exercise_28_1()
    factors = {
        "28.1": bayes_factor(float(np.log(first["sloped"] / first["uniform"])), None),
        "28.2": bayes_factor(float(flat[0] - sloped[0]), None),
    }
    return Findings(
        f"{KLAMI}; exercises 28.1 and 28.2",
        [
            Claim(
                "A simple model bets on few data sets and a complex one on many, so the evidence favours the simplest "
                "that fits.",
                f"Of two models for three points, the flat line has the higher density for slopes within "
                f"±{simple_wins.max():.2f}, and the sloped line beyond. In exercise 28.2 the sloped line fits "
                f"{by_prior['sloped'][0]['best_fit'] - by_prior['flat'][0]['best_fit']:+.2f} nats better, and the log "
                f"evidences are {flat[0]:.6f} flat and {sloped[0]:.6f} sloped: {factors['28.2'].jeffreys} on Jeffreys' "
                f"scale, and {factors['28.2'].kass_raftery} on Kass and Raftery's.",
                holds(0 < simple_wins.max() < slopes.max() and flat[0] > sloped[0]),
            ),
            Claim(
                "The log of the Occam factor is the information that the data give about the parameters.",
                f"The sign is the other way, and the match is rough. With a prior sd of {sds[3]:g} the log is "
                f"{wide['occam']:.2f}, and the information gained is {wide['information_gained']:.2f} nats. The factor "
                "also needs √(2π) for each parameter, which the slides leave out.",
                holds(abs(wide["occam"] - wide["information_gained"]) < 0.1, "overstated"),
            ),
            Claim(
                "The Occam factor depends on the prior, which has to be proper.",
                f"Once the prior is wide, each tenfold widening moves the log Bayes factor by {decade:.3f} towards the "
                "flat line, without limit. That is ln 10 for the one extra weight.",
                holds(decade > 1),
            ),
            Claim(
                "Exercise 28.1 needs a grid, because Laplace's method would not do.",
                f"The evidences are {first['uniform']:.5f} uniform and {first['sloped']:.6f} sloped, a difference "
                f"{factors['28.1'].jeffreys}. The peak is at m = {first['peak']:g}, on the boundary, where there is no "
                "Gaussian to fit.",
                holds(first["laplace"] is None),
            ),
        ],
        "The razor needs no prior preference for simple models. But its sharpness is set by the prior on their "
        "parameters, so a Bayes factor should be read with its sensitivity to that prior, as `compare` reports it.",
        {
            "exercise_28_1": first,
            "exercise_28_2": {"flat": flat[0], "sloped": sloped[0]},
            "bayes_factors": factors,
            "shift_a_decade": decade,
            "terms": wide,
        },
        "Left: each model spreads one unit of probability over data sets; this is a slice of them. Right: exercise "
        "28.2 under wider priors.",
        [
            Panel(
                "Evidence over data sets", "slope of the data", "density", [Line(n, slopes, spread[n]) for n in spread]
            ),
            Panel(
                "Dependence on the prior",
                "prior sd of the weights",
                "log Bayes factor",
                [Line("flat over sloped", sds, flat - sloped, "o-")],
                "x",
            ),
        ],
    )
