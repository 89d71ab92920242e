"""Is the exact MAP zero, and is the evidence procedure's answer then all error?"""

from typing import Any

import numpy as np
from scipy.linalg import hadamard

import hyperprior as hp
from hyperprior.inference.approximations.exact import fit_exact
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.workers import Workers
from hyperprior.reports.wording import with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, holds
from hyperprior.studies.linear import alpha_posterior, linear_data

READINGS = np.array([2.2, -2.2, 2.8, -2.8])
CUTOFFS = 10.0 ** np.arange(1, 11)


def at_cutoff(cutoff: float, workers: Workers) -> dict[str, Any]:
    """A linear model with 6 weights and 12 rows. Above 100 times the α that made them, weights count as off."""
    x, y = linear_data(12, 5, 1.0)
    problem = hp.build_problem(x, y, hidden=0, alpha=hp.Flat(cutoff), beta=hp.Fixed(1.0), standardize=False)
    fits = rough_fits(problem, 1, workers)
    exact = fit_exact(problem, fits, "gauss-newton", workers)
    log_alpha, density = alpha_posterior(problem)
    return {
        "global_map": exact.global_map,
        "alpha": fits[0].gaussian.alpha[0],
        "mass_near_zero": np.trapezoid(density * (log_alpha > np.log(100)), log_alpha),
    }


def read_weights(readings: Any, noise: Any, workers: Workers) -> dict[str, Any]:
    """One reading of each weight, as a linear model with orthogonal columns. The first weight is its bias."""
    design = hadamard(len(readings)) / noise
    model: dict[str, Any] = {
        "hidden": 0,
        "alpha": "loguniform:0.01,100",
        "beta": hp.Fixed(1 / len(readings)),
        "standardize": False,
    }
    data = design[:, 1:], design @ readings
    problem, four = hp.build_problem(*data, **model), [-1, 0, 1, 2]
    fits = rough_fits(problem, 1, workers)
    exact = fit_exact(problem, fits, "gauss-newton", workers)
    log_alpha, density = alpha_posterior(problem, 4001)
    draws = hp.sample(*data, seed=workers.seed, cores=workers.cores, **model).draws
    return {
        "posterior_mean": readings[:4] * np.trapezoid(density / (1 + np.exp(log_alpha)), log_alpha),
        "first_mean_by_mcmc": posterior_mean(draws.w[..., -1]),
        "evidence_mean": fits[0].gaussian.w[four],
        "evidence_sd": fits[0].gaussian.alpha[0] ** -0.5,
        "global_map": exact.modes[exact.global_map].optimum.at.w[four],
        "interior_mode": "interior" in exact.modes,
        "mass_of_sd_under_half": np.trapezoid(density * (log_alpha > np.log(4)), log_alpha),
    }


def run(workers: Workers, kept: Checkpoints) -> Findings:
    workers = workers.alone()  # Its many small fits are not worth announcing.
    flat: dict[str, Any] = {
        "hidden": 4,
        "method": "exact",
        "alpha": "flat",
        "beta": hp.Fixed(20.0),
        "seed": workers.seed,
    }
    maps = [
        hp.fit(*hp.datasets.sine(rows, seed), **flat).summary["approximations"]["exact"]["global_map"]
        for seed, rows in enumerate((10, 20, 40, 80, 160))
    ]
    sweep = [at_cutoff(cutoff, workers) for cutoff in CUTOFFS]
    alpha, mass = (np.array([line[key] for line in sweep]) for key in ("alpha", "mass_near_zero"))
    at_zero = np.array([line["global_map"] == "zero" for line in sweep])
    mode_moves, mass_moves = CUTOFFS[at_zero.argmax()], CUTOFFS[(mass > 0.5).argmax()]
    four = read_weights(READINGS, np.ones(4), workers)
    eight = read_weights(np.append(READINGS, [100, -100, 100, -100]), np.repeat([1.0, 100.0], 4), workers)
    true, evidence, mode = (four[key][0] for key in ("posterior_mean", "evidence_mean", "global_map"))
    return Findings(
        f"{WOLPERT}, section 2",
        [
            Claim(
                "With β fixed and α flat, the exact MAP is w = 0 whatever the data.",
                f"It is for {maps.count('zero')} of {len(maps)} sines of 10 to 160 rows, fitted by a 1-4-1 net.",
                holds(set(maps) == {"zero"}),
            ),
            Claim(
                "A large cut-off on α leaves the peak near 0, and leaves the evidence procedure's answer as it is.",
                f"In a linear model the MAP is near 0 from a cut-off of {mode_moves:,.0f} on. From 10 to "
                f"{CUTOFFS[-1]:.0e}, α′ = {alpha[0]:.3f} moves by {np.ptp(alpha):.4f}.",
                holds(at_zero[-1] and np.ptp(np.log(alpha)) < 1e-3),
            ),
            Claim(
                "So the evidence procedure's answer is all approximation error, even under a proper prior.",
                f"Half the mass reaches 0 only at a cut-off of {mass_moves:,.0f}. Given readings ±2.2 and ±2.8 of four "
                f"weights, the first's MAP is {mode:.3f}, but its posterior mean is {true:.3f} (by MCMC, "
                f"{with_error(**vars(four['first_mean_by_mcmc']))}), and the evidence procedure says {evidence:.3f}. "
                f"Four useless readings more {'keep' if eight['interior_mode'] else 'remove'} the interior mode, and "
                f"leave that mean at {eight['posterior_mean'][0]:.3f}.",
                "overstated" if abs(evidence - true) < abs(mode - true) else "holds",
            ),
        ],
        "Wolpert is right about the mode, and under a huge cut-off about the mass too. In between, the spike at 0 is "
        "the highest point yet holds next to nothing, and the evidence procedure is near the posterior mean.",
        {"flat_maps": maps, "cutoffs": CUTOFFS, "by_cutoff": sweep, "four_readings": four, "eight_readings": eight},
        "Left: the mode goes to 0 long before the mass does. Right: three answers for each of the four weights.",
        [
            Panel(
                "A flat hyperprior with a cut-off",
                "cut-off on α",
                "",
                [
                    Line("the MAP is at 0 (1 = yes)", CUTOFFS, at_zero.astype(float), "o-"),
                    Line("mass near 0", CUTOFFS, mass, "s-"),
                    Line("α′", CUTOFFS, alpha, "--"),
                ],
                "x",
            ),
            Panel(
                "Four readings",
                "reading",
                "weight",
                [
                    Line("posterior mean", READINGS, four["posterior_mean"], "o"),
                    Line("evidence procedure", READINGS, four["evidence_mean"], "x"),
                    Line("exact MAP", READINGS, four["global_map"], "s"),
                ],
            ),
        ],
    )
