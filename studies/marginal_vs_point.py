"""Is integrating a parameter out the same as fixing it at its best value?"""

import numpy as np

import hyperprior as hp
from hyperprior.inference.workers import Workers
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import KLAMI, Claim, Findings, Line, Panel, holds

POINTS, SQUARES = 5, 1.0


def run(workers: Workers, kept: Checkpoints) -> Findings:
    """A Gaussian of unknown mean μ and sd σ, with flat priors on μ and log σ."""
    mean, log_sd = np.linspace(-12, 12, 1201), np.linspace(np.log(0.15), np.log(3), 3001)
    sd = np.exp(log_sd)
    joint = -POINTS * log_sd[:, None] - (POINTS * mean**2 + SQUARES) / (2 * sd[:, None] ** 2)
    curves = {"point": joint.max(1), "marginal": hp.marginalise(joint, mean)}
    peaks = {name: sd[curve.argmax()] for name, curve in curves.items()}
    densities = {name: np.exp(curve - hp.marginalise(curve, log_sd)) for name, curve in curves.items()}
    return Findings(
        KLAMI,
        [
            Claim(
                "p(x | H) is not p(x | ŷ, H) for any best value ŷ.",
                f"With N = {POINTS} points whose squared deviations sum to S = {SQUARES:g}, σ peaks at "
                f"{peaks['point']:.3f} with the mean fixed at its best value, and at {peaks['marginal']:.3f} with the "
                "mean integrated out. Those are √(S/N) and √(S/(N − 1)).",
                holds(peaks["marginal"] > 1.01 * peaks["point"]),
            )
        ],
        "A fitted mean absorbs some of the noise, so fixing it makes σ too small. Integrating it out charges one "
        "degree of freedom. MacKay's update for β, with m − γ in place of m, makes the same correction for a net.",
        {"peaks": peaks},
        "Both curves are densities of log σ, found on a grid.",
        [
            Panel(
                "The posterior of σ",
                "σ",
                "density",
                [
                    Line("mean integrated out", sd[::15], densities["marginal"][::15]),
                    Line("mean fixed", sd[::15], densities["point"][::15], "--"),
                ],
                "x",
            )
        ],
    )
