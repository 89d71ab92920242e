"""How often is a default run certified, and how often certified and wrong? Prints the table of docs/certification.md.

python benchmarks/audit.py [--problems 200] [--first 0] [--out FILE.jsonl]

Each problem is new, and has many fits: a narrow net, low noise and hundreds of rows. It gets a default run. If that is
certified, it is set against a reference on another seed, made from a far longer search.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import hyperprior as hp
from hyperprior.inference.approximations.evidence import ranked
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.reference import estimate_log_evidence, sample_reference
from hyperprior.inference.sampling.search import rounds
from hyperprior.inference.workers import Workers
from hyperprior.options import Options

LONGER, FEWEST_SEARCHES = 3, 45  # The long search has that many times the default run's searches, and at least so many.
SHAPES = (
    lambda u: np.sin(1.5 * u[0]) + 0.5 * u[1] ** 2 + 0.5 * np.abs(u[2]),
    lambda u: np.exp(0.8 * u[0]) * (1 + 0.3 * u[1]) + np.cos(2 * u[2]),
    lambda u: np.abs(u[0]) + np.tanh(3 * u[1]) + 0.3 * u[2] ** 2,
    lambda u: u[0] * u[1] + 0.5 * np.sin(2 * u[2]),
    lambda u: 2 * np.exp(-(u[0] ** 2)) + np.log1p(np.exp(2 * u[1])) + np.tanh(2 * u[2]),
    lambda u: np.tanh(3 * u[0] - 1) - np.tanh(2 * u[1] + 1) + np.tanh(4 * u[2]) * (1 + 0.3 * u[0]),
)


def problem(index: int) -> tuple[np.ndarray, np.ndarray, int]:
    """A function of three directions, on correlated inputs, one of which may take only some values."""
    rng = np.random.default_rng([12, index])
    rows, inputs = int(rng.integers(100, 401)), int(rng.integers(3, 7))
    x = rng.uniform(-1.7, 1.7, (rows, inputs)) @ (np.eye(inputs) + rng.normal(0, 0.3, (inputs, inputs)))
    if rng.random() < 0.4:
        x[:, 0] = np.round(x[:, 0])
    u = x @ rng.normal(size=(inputs, 3))
    signal = SHAPES[index % len(SHAPES)]((u / u.std(0)).T)
    noise = signal.std() * np.exp(rng.uniform(np.log(0.01), np.log(0.1)))
    return x, signal + rng.normal(0, noise, rows), int(rng.integers(2, 5))


def default_run(index: int) -> dict:
    warnings.simplefilter("ignore", hp.HyperpriorWarning)
    x, y, hidden = problem(index)
    started = time.perf_counter()
    result = hp.check(x, y, hidden=hidden, cores=1, explain=False)
    reference, evidence = result.summary["reference"], result.summary["approximations"]["evidence"]
    predicted = result.predict(x[:50], level=None, function=True)
    return {
        "seconds": time.perf_counter() - started,
        "sampler": reference["sampler"],
        "certified": reference["certified"] and reference["log_evidence"]["certified"],
        "draws_certified": reference["certified"],
        "reasons": reference["reasons"] + reference["log_evidence"]["reasons"],
        **{key: reference["log_evidence"][key] for key in ("value", "se", "lower_bound")},
        "searches": result.summary["search"]["searches"],
        "verdicts": evidence["verdicts"],
        "mean": predicted["mean"].tolist(),
        "f_sd": predicted["f_sd"].tolist(),
    }


def long_run(index: int, default: dict) -> dict:
    """Its search never stops early, and has as many times the random starts too."""
    x, y, hidden = problem(index)
    posed, workers, jacobian = hp.build_problem(x, y, hidden=hidden), Workers(2, cores=1), -len(y) * np.log(y.std())
    each = [rounds.rough_fits(posed, Options.restarts, Workers(2 + i, cores=1)) for i in range(LONGER)]
    fits = ranked(posed, [fit for fits in each for fit in fits])
    search = rounds.Search(fits, fits, (fits,), rugged=True)
    while len(search.ends) < max(LONGER * default["searches"], FEWEST_SEARCHES):
        search = rounds.another_round(posed, search, np.inf, workers)
    budget = Budget(Options.chains, Options.draws, Options.max_draws)
    reference = sample_reference(Task(posed, search, choose_probes(posed.x, None, workers.rng("")), budget, workers))
    evidence, f = estimate_log_evidence(reference), reference.kept.draws.predictive(posed.x[:50])
    return {
        "searches": len(search.ends),
        "certified": reference.kept.convergence.certified and evidence.certified,
        "value": evidence.value + jacobian,
        "se": evidence.se,
        "lower_bound": evidence.lower_bound + jacobian,
        "mean": (y.mean() + y.std() * f.mean[:, 0]).tolist(),
        "f_sd": (y.std() * f.f_sd[:, 0]).tolist(),
    }


def runs_of(index: int) -> dict:
    runs = [default_run(index)]
    if runs[0]["draws_certified"]:
        with threadpool_limits(1):
            runs.append(long_run(index, runs[0]))
    return {"index": index, "runs": runs}


def refutes(other: dict, one: dict) -> bool:
    """Whether `other` shows that `one` misses over 5% of the mass, or has its mean fit a third of an sd off."""
    allowed = one["value"] - np.log(0.95)
    if other["lower_bound"] is not None and other["lower_bound"] > allowed + 3 * one["se"]:
        return True
    if not other["certified"]:
        return False
    margin, gaps = 3 * np.hypot(one["se"], other["se"]), np.subtract(one["mean"], other["mean"]) / other["f_sd"]
    as_complete = other["value"] > one["value"] - margin
    return bool(other["value"] > allowed + margin or (as_complete and np.sqrt((gaps**2).mean()) > 1 / 3))


def report(done: list[dict]) -> None:
    first = pd.DataFrame([each["runs"][0] for each in done])
    print(f"{len(done)} problems; {first['certified'].sum()} certified on seed 0, with their evidence")
    print(f"Seconds on one core: median {first['seconds'].median():.1f}, slowest {first['seconds'].max():.0f}")
    print(f"Verdicts decided: {np.mean([v != 'undecided' for each in first['verdicts'] for v in each.values()]):.1%}")
    checked = [each for each in done if len(each["runs"]) > 1]
    wrong = [each["index"] for each in checked if refutes(*each["runs"][::-1])]
    print(f"Certified and wrong: {len(wrong)} of {len(checked)}, in problems {wrong}")
    gaps = [one["value"] - other["value"] for one, other in (each["runs"] for each in checked) if other["certified"]]
    print(f"The long run was certified for {len(gaps)}; the evidences differ by at most {np.abs(gaps).max():.2f} nats")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument(
        "--out", type=Path, default=Path("audit.jsonl"), help="a problem that is in it is not run again"
    )
    given = parser.parse_args()
    done = [json.loads(line) for line in given.out.read_text().splitlines()] if given.out.exists() else []
    waiting = sorted(set(range(given.first, given.first + given.problems)) - {each["index"] for each in done})
    for each in Parallel(-1, return_as="generator_unordered")(map(delayed(runs_of), waiting)):
        done.append(each)
        with given.out.open("a") as file:
            print(json.dumps(each), file=file)
    report(done)
