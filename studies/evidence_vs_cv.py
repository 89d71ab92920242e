"""How does the evidence relate to cross-validation?"""

import numpy as np

import hyperprior as hp
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem
from hyperprior.models.types import Ints
from hyperprior.reports.wording import with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.findings import KLAMI, Claim, Findings, Line, Panel, holds
from hyperprior.studies.linear import exact_log_evidence, linear_data

ROWS, NOISE, ORDERS = 25, 0.5, 60


def line_fit(prior_sd: float) -> Problem:
    alpha, beta = hp.Fixed(prior_sd**-2), hp.Fixed(NOISE**-2)
    return hp.build_problem(*linear_data(ROWS, 3, NOISE), hidden=0, standardize=False, alpha=alpha, beta=beta)


def log_evidence(problem: Problem) -> float:
    return exact_log_evidence(problem, problem.bounds[0])


def predicted(problem: Problem, seen: Ints, row: int, workers: Workers) -> float:
    """log P(row | the rows seen), by fitting to them."""
    if not len(seen):
        return log_evidence(problem.on_rows(np.array([row])))
    gaussian = rough_fits(problem.on_rows(seen), 1, workers)[0].gaussian
    return gaussian.predictive(problem.x[[row]]).log_density(problem.y[[row]]).item()


def leave_one_out(problem: Problem, workers: Workers) -> float:
    return float(np.mean([predicted(problem, np.delete(np.arange(ROWS), row), row, workers) for row in range(ROWS)]))


def run(workers: Workers, kept: Checkpoints) -> Findings:
    problems, rng = {sd: line_fit(sd) for sd in (1.0, 1000.0)}, workers.rng("orders")
    orders = [rng.permutation(ROWS) for _ in range(ORDERS)]
    terms = {
        sd: np.array([[predicted(problem, order[:i], order[i], workers) for i in range(ROWS)] for order in orders])
        for sd, problem in problems.items()
    }
    evidence, vague_evidence = map(log_evidence, problems.values())
    loo, vague_loo = (leave_one_out(problem, workers) for problem in problems.values())
    error = np.abs(terms[1].sum(1) - evidence).max()
    last, se = terms[1][:, -1].mean(), terms[1][:, -1].std(ddof=1) / np.sqrt(ORDERS)
    return Findings(
        KLAMI,
        [
            Claim(
                "The log evidence is the sum of log P(yᵢ | y₁..yᵢ₋₁).",
                f"For a linear model of {ROWS} rows it is {evidence:.4f}. In {ORDERS} random orders, the sum is never "
                f"more than {error:.0e} from that.",
                holds(error < 1e-6),
            ),
            Claim(
                "Leave-one-out measures the last term, averaged over orders.",
                f"That average is {with_error(last, se)}, and leave-one-out gives {loo:.3f} a row.",
                holds(abs(last - loo) < 4 * se),
            ),
            Claim(
                "The evidence instead measures how well all the data are predicted from scratch.",
                f"A prior 1,000 times wider changes the log evidence by {vague_evidence - evidence:+.1f} nats, and "
                f"leave-one-out, summed over the rows, by {ROWS * (vague_loo - loo):+.2f}.",
                holds(abs(vague_evidence - evidence) > 10 * ROWS * abs(vague_loo - loo)),
            ),
        ],
        "The evidence is the area under the learning curve, and leave-one-out is its last point. Use the first to ask "
        "which model and prior made the data, and the second to ask which will predict the next row.",
        {
            "log_evidence": {"narrow": evidence, "wide": vague_evidence},
            "leave_one_out": {"narrow": loo, "wide": vague_loo},
            "chain_rule_error": error,
            "last_term": {"value": last, "se": se},
        },
        f"Means over {ORDERS} orders, with standard errors. A wide prior pays on one early row for each weight.",
        [
            Panel(
                "The learning curve",
                "row",
                "log P(row | rows before)",
                [
                    Line(f"prior sd {sd:g}", np.arange(1, ROWS + 1), each.mean(0), "o-", each.std(0) / np.sqrt(ORDERS))
                    for sd, each in terms.items()
                ]
                + [Line("leave-one-out", [1, ROWS], [loo, loo], "k--")],
            )
        ],
    )
