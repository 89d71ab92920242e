"""Is the closed form exact, and is it quicker than the evidence procedure?"""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import hyperprior as hp
from hyperprior.inference.approximations.evidence import fit_evidence
from hyperprior.inference.approximations.exact import ascend
from hyperprior.inference.posterior.monte_carlo import posterior_mean
from hyperprior.inference.sampling.search.multistart import multistart
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats
from hyperprior.reports.wording import with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import WOLPERT, Claim, Findings, Line, Panel, histogram, holds
from hyperprior.studies.linear import linear_data

HYPERPRIORS = ("flat", "flat:100", "gamma:1,0.1", "loguniform:0.001,1e6")


def by_quadrature(problem: Problem, w: Floats) -> float:
    """Σ log ∫ p(h) (h/2π)^(count/2) e^(−h squares/2) dh, on a grid."""
    total = 0.0
    for prior, count, squares in zip(problem.priors, problem.counts, problem.squares(w), strict=True):
        log_h = np.linspace(np.log(prior.lower or 1e-12), np.log(min(prior.upper, 1e12)), 200_001)
        gaussian = 0.5 * (count * (log_h - np.log(2 * np.pi)) - np.exp(log_h) * squares)
        total += float(hp.marginalise(prior.log_density(log_h) + gaussian, log_h))
    return total


def against_mcmc(workers: Workers) -> tuple[dict[str, Any], Panel]:
    """A line through six points has two weights, so the closed form can be normalised on a grid."""
    x, y = linear_data(6, 1, 0.7)
    model: dict[str, Any] = {"hidden": 0, "alpha": "gamma:1,1", "beta": "gamma:1,1"}
    grid = np.linspace(-6, 6, 601)
    joint = hp.closed_form.log_posterior(hp.build_problem(x, y, **model), np.stack(np.meshgrid(grid, grid), -1))
    marginal = hp.marginalise(joint, grid, axis=0)
    density = np.exp(marginal - hp.marginalise(marginal, grid))
    slopes = hp.sample(x, y, draws=4000, seed=workers.seed, cores=workers.cores, **model).draws.w[..., 0]
    moments = {
        name: {"closed_form": np.trapezoid(grid**power * density, grid), "mcmc": posterior_mean(slopes**power)}
        for name, power in (("mean", 1), ("mean_square", 2))
    }
    shown = (slopes.min() < grid) & (grid < slopes.max())
    lines = [Line("closed form", grid[shown], density[shown]), histogram("MCMC", slopes, 40, ".")]
    return moments, Panel("The slope of a line through six points", "slope", "posterior density", lines)


def timings(workers: Workers) -> dict[str, dict[str, float]]:
    """Seconds on one core for the sine's 1-8-1 net, each from nothing but the data."""
    problem, own = hp.build_problem("sine", **CLASSIC), workers.alone()

    def evidence_fit() -> Any:
        starts = [fit.start for fit in rough_fits(problem, 8, own)]
        return fit_evidence(problem, starts, "gauss-newton", own)[0].gaussian

    def seconds(work: Callable[[], Any]) -> float:
        return min(timeit.repeat(work, number=1, repeat=3))

    w = evidence_fit().w
    return {
        "density": {
            "closed form": seconds(lambda: hp.closed_form.log_posterior(problem, w)),
            "evidence": seconds(lambda: evidence_fit().h @ problem.squares(w)),
        },
        "MAP": {
            "closed form": seconds(lambda: [ascend(problem, start, own) for start in multistart(problem, 8, own)]),
            "evidence": seconds(evidence_fit),
        },
        "prediction": {
            "closed form": seconds(lambda: hp.sample("sine", cores=1, **CLASSIC).draws.predictive(problem.x).mean),
            "evidence": seconds(lambda: evidence_fit().predictive(problem.x).mean),
        },
    }


def run(workers: Workers, kept: Checkpoints) -> Findings:
    w = hp.fit("sine", **CLASSIC).approximations["evidence"].w
    problems = [hp.build_problem("sine", alpha=spec, beta=spec) for spec in HYPERPRIORS]
    error = max(
        abs(by_quadrature(problem, scale * w) - hp.closed_form.log_posterior(problem, scale * w))
        for problem in problems
        for scale in (0.01, 0.3, 1, 2)
    )
    moments, marginal = against_mcmc(workers)
    net = hp.sample("sine", seed=workers.seed, cores=workers.cores, **CLASSIC)
    on_net = net.summary["reference"]["closed_form_check"]
    z = [(each["mcmc"].value - each["closed_form"]) / each["mcmc"].se for each in moments.values()]
    worst_z = max(map(abs, z + [line["z"] for line in on_net]))
    times = timings(workers)
    ratios = {task: pair["evidence"] / pair["closed form"] for task, pair in times.items()}
    quicker = [ratio > 1 for ratio in ratios.values()]
    mean = moments["mean"]
    return Findings(
        f"{WOLPERT}, section 2",
        [
            Claim(
                "α and β integrate out of the posterior in closed form.",
                f"Under {len(HYPERPRIORS)} hyperpriors, at 4 weight vectors of a 1-8-1 net, the formula is within "
                f"{error:.0e} nats of numerical integration.",
                holds(error < 1e-4),
            ),
            Claim(
                "The result is the exact posterior of the weights.",
                f"For a line, it gives a mean slope of {mean['closed_form']:.4f}, and MCMC over w, α and β gives "
                f"{with_error(mean['mcmc'].value, mean['mcmc'].se)}. Over two moments there, and the α and β that it "
                f"implies for the net, the largest gap is {worst_z:.1f} standard errors.",
                holds(worst_z < 4),
            ),
            Claim(
                "It is far simpler and quicker to use than the evidence procedure.",
                " ".join(
                    f"For a {task} it takes {1e3 * pair['closed form']:.3g} ms, against {1e3 * pair['evidence']:.3g}."
                    for task, pair in times.items()
                ),
                holds(all(quicker), "overstated" if any(quicker) else "fails"),
            ),
        ],
        "The closed form is exact, and gives an unnormalised density at once. But it removes only two integrals. A MAP "
        "needs the same search as the evidence procedure, and an exact prediction still needs MCMC over the weights.",
        {"quadrature_error": error, "moments": moments, "worst_z": worst_z, "seconds": times, "speed_ratios": ratios},
        "Left: the closed form, normalised on a grid, against draws that sample α and β. Right: the best of three "
        "timings on one core.",
        [
            marginal,
            Panel(
                "Time from the data to an answer",
                "",
                "seconds",
                [
                    Line(method, list(times), [pair[method] for pair in times.values()], style)
                    for method, style in (("closed form", "o"), ("evidence", "s"))
                ],
                "y",
            ),
        ],
    )
