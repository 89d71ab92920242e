"""How do the two answers trade the weights' penalty against the fit?"""

from typing import Any

import numpy as np

import hyperprior as hp
from hyperprior.inference.workers import Workers
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, holds
from hyperprior.studies.linear import linear_data

WIDTHS, ROWS = (3, 6, 12, 24), (20, 40, 80, 160, 320)
DATA_SETS = 5


def measure(rows: int, width: int, seed: int, workers: Workers) -> dict[str, float]:
    data = hp.datasets.sine(rows, seed)
    problem = hp.build_problem(*data, hidden=width, **CLASSIC)
    fitted = hp.fit(*data, hidden=width, seed=workers.seed, cores=workers.cores, **CLASSIC)
    gaussian = fitted.approximations["evidence"]
    return {
        "N": len(gaussian.w),
        "m": rows,
        "exact": (len(gaussian.w) + 2) / (rows + 2),
        "evidence": gaussian.alpha[0] / gaussian.beta[0],
        "stationarity_ratio": hp.conditions.stationarity_ratio(problem, gaussian).item(),
        "sign_test": hp.conditions.hessian_sign_test(problem, gaussian),
    }


def trend(fits: list[dict[str, float]], size: str) -> tuple[dict[str, float], Panel]:
    """The slope of each factor against N or m, in logs, with the error of the evidence's."""
    sizes, exact, evidence = (np.array([fit[key] for fit in fits]) for key in (size, "exact", "evidence"))
    (slope, _), covariance = np.polyfit(np.log(sizes), np.log(evidence), 1, cov=True)
    slopes = {"exact": np.polyfit(np.log(sizes), np.log(exact), 1)[0], "evidence": slope, "se": covariance[0, 0] ** 0.5}
    lines = [Line("(N + 2)/(m + 2)", sizes, exact), Line("α′/β′", sizes, evidence, "o")]
    return slopes, Panel({"N": "More weights, 80 rows", "m": "More rows, 6 units"}[size], size, "factor", lines, "xy")


def run(workers: Workers, kept: Checkpoints) -> Findings:
    wider = [measure(80, width, seed, workers) for width in WIDTHS for seed in range(DATA_SETS)]
    longer = [measure(rows, 6, DATA_SETS + seed, workers) for rows in ROWS for seed in range(DATA_SETS)]
    (in_n, left), (in_m, right) = trend(wider, "N"), trend(longer, "m")
    apart = any(abs(each["exact"] - each["evidence"]) > 3 * each["se"] for each in (in_n, in_m))
    tests, ratios = (np.array([fit[key] for fit in wider + longer]) for key in ("sign_test", "stationarity_ratio"))

    data = linear_data(30, 3, 0.5)
    flat: dict[str, Any] = {"hidden": 0, "alpha": "flat", "beta": "flat"}
    problem = hp.build_problem(*data, **flat)
    mode = hp.fit(*data, method="exact", **flat).approximations["exact"]
    shared = hp.conditions.stationarity_ratio(problem, mode).item()
    two = np.array([mode.w, 2 * mode.w])
    printed = -np.log(problem.squares(two)) @ [(4 + 2) / (30 + 2), 1]
    missing = (np.diff(hp.closed_form.log_posterior(problem, two)) / np.diff(printed)).item()
    return Findings(
        f"{WOLPERT}, sections 2 and 4",
        [
            Claim(
                "The exact log posterior is −{ln χ² + (N + 2)/(m + 2) ln W}.",
                f"With m = 30, the true one changes {missing:.3f} times as fast. The factor (m + 2)/2 is missing, "
                "which leaves the modes in place but would ruin any sampling.",
                holds(abs(missing - 1) < 1e-6),
            ),
            Claim(
                "The penalty matters more with more weights or fewer rows, and α′/β′ need not reflect that.",
                f"The exact factor grows as N^{in_n['exact']:.2f} and m^{in_m['exact']:.2f}. For α′/β′ the powers are "
                f"{in_n['evidence']:.2f} ± {in_n['se']:.2f} and {in_m['evidence']:.2f} ± {in_m['se']:.2f}.",
                holds(apart, "undecided"),
            ),
            Claim(
                "Where both posteriors are stationary, α/β = −(N + 2)χ²/((m + 2)W).",
                f"At such a point α/β is {shared:+.4f} times (N + 2)χ²/((m + 2)W), so the sign is wrong. At the "
                f"evidence procedure's own weights the multiple is {ratios.min():.2f} to {ratios.max():.2f}.",
                holds(abs(shared + 1) < 1e-3),
            ),
            Claim(
                "The two posteriors' second derivatives often have opposite signs.",
                f"At most one eigenvalue can differ in sign, when c wᵀM⁻¹w > 1. At the evidence procedure's weights "
                f"that is so for {(tests > 1).sum()} of {len(tests)} nets; the values run from {tests.min():.2f} to "
                f"{tests.max():.2f}.",
                holds((tests > 1).mean() >= 0.25, "overstated"),
            ),
        ],
        "The exact MAP charges for every weight, and the evidence procedure only for the γ that the data determine. So "
        "spare units pull the exact MAP towards 0, and hardly move α′/β′. Two of the paper's formulas need correcting.",
        {"slopes": {"N": in_n, "m": in_m}, "missing_factor": missing, "shared_ratio": shared, "fits": wider + longer},
        f"Each point is one of {DATA_SETS} noisy sines, fitted by the evidence procedure.",
        [left, right],
    )
