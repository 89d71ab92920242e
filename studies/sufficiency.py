"""Do Wolpert's conditions tell when the evidence approximation works?"""

from typing import Any

import numpy as np

import hyperprior as hp
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats
from hyperprior.reports.wording import with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, histogram, holds
from hyperprior.studies.linear import linear_data


def measure(x: Floats, y: Floats, name: str, workers: Workers) -> tuple[dict[str, Any], Panel]:
    model = {"hidden": 0, "standardize": False, **CLASSIC}
    result = hp.check(x, y, log_evidence=False, seed=workers.seed, cores=workers.cores, **model)
    found, draws = result.summary["approximations"]["evidence"], result.draws
    conditions, weights = found["conditions"], draws.w.shape[-1]

    at_map = np.log(weights / (result.approximations["evidence"].w ** 2).sum())
    lines = [
        histogram("evidence for α", np.log(draws.alpha), 30),
        histogram("N/W over the draws", np.log(weights / draws.squares[..., 0]), 30),
    ]
    return {
        **conditions["theorem_2"],
        **conditions["distance"],
        "z_at_map": conditions["peaks"][0]["z_at_map"],
        "predictions": found["measures"]["predictions"],
    }, Panel(name, "log α", "density", [*lines, Line("N/W at the MAP", [at_map], [0], "kv")])


def counter_example(delta: float, nu: float) -> dict[str, Any]:
    """On the unit square, the joint is constant where exactly one of |h − h′| < δ and |w − w*| < ν holds.

    It is constant on four cells, so sums over them are exact. Index 0 is the cell near h′, or near w*.
    """
    h_widths, w_widths, joint = np.array([2 * delta, 1 - 2 * delta]), np.array([2 * nu, 1 - 2 * nu]), 1 - np.eye(2)
    evidence, true = joint @ w_widths, h_widths @ joint
    true, approximate = true / (true @ w_widths), joint[0] / evidence[0]
    return {
        "peak_ratio": evidence[0] / evidence[1],
        "total_variation": np.abs(true - approximate) @ w_widths / 2,
        "map_is_right": true.argmax() == approximate.argmax(),
    }


def run(workers: Workers, kept: Checkpoints) -> Findings:
    x, y = linear_data(300, 9, 0.5)
    met, left = measure(x, y, "10 weights, all determined", workers)
    unmet, right = measure(np.hstack([x, np.zeros((300, 190))]), y, "The same, with 190 dead weights", workers)
    wide, narrow = counter_example(0.01, 0.01), counter_example(0.01, 1e-4)

    def both(key: str) -> str:
        return " and ".join(with_error(case[key]["value"], case[key]["se"]) for case in (met, unmet))

    def slack(case: dict[str, Any]) -> float:
        bound, distance = case["bound"], case["total_variation"]
        return (bound["value"] - distance["value"]) / np.hypot(bound["se"], distance["se"])

    return Findings(
        f"{WOLPERT}, section 4",
        [
            Claim(
                "Theorem 2: conditions (i) to (iii) bound the error of fixing α and β.",
                f"For a linear model without and with dead weights, τ is {both('tau')}, and ε is {both('epsilon')}. "
                f"The bounds, {both('bound')}, stand against total variations of {both('total_variation')}."
                + ("" if unmet["resolved"] else " Few draws carry the second, so it is likely larger."),
                holds(min(slack(met), slack(unmet)) > -3),
            ),
            Claim(
                "Theorems 3 and 4: if condition (iii) holds, N/W at the MAP lies within the evidence peak.",
                f"It lies {abs(met['z_at_map']):.1f} sds from α′ in the first case. In the second, where the bound is "
                f"useless, it lies {abs(unmet['z_at_map']):.1f} sds away.",
                holds(abs(met["z_at_map"]) < 1 < abs(unmet["z_at_map"])),
            ),
            Claim(
                "Conditions (i) and (ii) alone are not enough.",
                f"In the counter-example with δ = ν = 0.01, the evidence peak is {wide['peak_ratio']:.0f} times its "
                f"surroundings and τ = 0, yet the MAP is missed, at a total variation of "
                f"{wide['total_variation']:.2f}. With ν = 0.0001 the MAP is still missed, but that is only "
                f"{narrow['total_variation']:.4f}.",
                holds(not wide["map_is_right"] and wide["total_variation"] > 0.1),
            ),
            Claim(
                "The conditions should be checked before the evidence approximation is used.",
                f"The second case fails them, but its predictions are as good: the losses are {both('predictions')} "
                f"nats, against a limit of {unmet['predictions']['tolerance']}.",
                {"agrees": "overstated", "differs": "holds"}.get(unmet["predictions"]["verdict"], "undecided"),
            ),
        ],
        "The theorems hold. But they concern the weights, and fail whenever many weights are undetermined, as in most "
        "nets. Meeting the conditions vouches for fixing α and β; missing them condemns no prediction.",
        {"met": met, "unmet": unmet, "counter_example": {"wide": wide, "narrow": narrow}},
        "Theorem 4 wants N/W inside the evidence peak. Dead weights are 0 at the MAP, though not in a typical draw.",
        [left, right],
    )
