"""How often is a default run certified, and how often certified and wrong? Prints the table of docs/certification.md.

python benchmarks/audit.py [--problems 200] [--first 0] [--out FILE.jsonl]

Each problem is new, and has many fits: a narrow net, low noise and hundreds of rows. It gets default runs on two seeds,
and one run on a third with many times the search.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import hyperprior as hp

LONGER = 32  # Restarts, and so the budget of the search, in the long run. The default is 8.
SHAPES = (
    lambda u: np.sin(1.5 * u[0]) + 0.5 * u[1] ** 2,
    lambda u: np.exp(0.8 * u[0]) * (1 + 0.3 * u[1]),
    lambda u: np.abs(u[0]) + np.tanh(3 * u[1]),
    lambda u: u[0] * u[1] + 0.5 * u[2],
    lambda u: 2 * np.exp(-(u[0] ** 2)) + np.log1p(np.exp(2 * u[1])),
    lambda u: np.tanh(3 * u[0] - 1) - np.tanh(2 * u[1] + 1) + np.tanh(4 * u[2]),
)


def problem(index: int) -> tuple[np.ndarray, np.ndarray, int]:
    """A function of a few directions, on correlated inputs, one of which may take only some values."""
    rng = np.random.default_rng([12, index])
    rows, inputs = int(rng.integers(100, 401)), int(rng.integers(2, 6))
    x = rng.uniform(-1.7, 1.7, (rows, inputs)) @ (np.eye(inputs) + rng.normal(0, 0.3, (inputs, inputs)))
    if rng.random() < 0.4:
        x[:, 0] = np.round(x[:, 0])
    u = x @ rng.normal(size=(inputs, 3))
    signal = SHAPES[index % len(SHAPES)]((u / u.std(0)).T)
    noise = signal.std() * np.exp(rng.uniform(np.log(0.01), np.log(0.1)))
    return x, signal + rng.normal(0, noise, rows), int(rng.integers(2, 5))


def run(index: int, seed: int, **options: int) -> dict:
    warnings.simplefilter("ignore", hp.HyperpriorWarning)
    x, y, hidden = problem(index)
    started = time.perf_counter()
    result = hp.check(x, y, hidden=hidden, seed=seed, cores=1, explain=False, **options)
    reference, evidence = result.summary["reference"], result.summary["approximations"]["evidence"]
    predicted = result.predict(x[:50], level=None, function=True)
    return {
        "seconds": time.perf_counter() - started,
        "sampler": reference["sampler"],
        "certified": reference["certified"] and reference["log_evidence"]["certified"],
        "draws_certified": reference["certified"],
        "reasons": reference["reasons"] + reference["log_evidence"]["reasons"],
        **{key: reference["log_evidence"][key] for key in ("value", "se", "lower_bound")},
        "laplace": evidence["log_evidence"]["value"],
        "verdicts": evidence["verdicts"],
        "mean": predicted["mean"].tolist(),
        "f_sd": predicted["f_sd"].tolist(),
    }


def runs_of(index: int) -> dict:
    return {"index": index, "runs": [run(index, 0), run(index, 1), run(index, 2, restarts=LONGER)]}


def wrong(one: dict, others: list[dict]) -> bool:
    """Whether another run shows that this one misses over 5% of the mass, or has the mean fit a third of an sd off."""
    for other in others:
        if other["lower_bound"] is not None and other["lower_bound"] > one["value"] + 3 * one["se"] - np.log(0.95):
            return True
        if other["certified"] and other["value"] > one["value"] - 3 * np.hypot(one["se"], other["se"]):
            short = other["value"] - one["value"] > 3 * np.hypot(one["se"], other["se"]) - np.log(0.95)
            gaps = np.subtract(one["mean"], other["mean"]) / other["f_sd"]
            if short or np.sqrt((gaps**2).mean()) > 1 / 3:
                return True
    return False


def table(found: list[dict]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "index": each["index"],
            "sampler": one["sampler"],
            "seconds": one["seconds"],
            "certified": one["certified"],
            "certified and wrong": one["draws_certified"] and wrong(one, [r for r in each["runs"] if r is not one]),
            "decided": np.mean([verdict != "undecided" for verdict in one["verdicts"].values()]),
            "bound too high": any(
                other["certified"] and (one["lower_bound"] or -np.inf) > other["value"] + 4 * other["se"]
                for other in each["runs"][2:]
            ),
        }
        for each in found
        for one in each["runs"][:2]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("audit.jsonl"), help="a problem that is in it is not run again")
    given = parser.parse_args()
    done = [json.loads(line) for line in given.out.read_text().splitlines()] if given.out.exists() else []
    waiting = sorted(set(range(given.first, given.first + given.problems)) - {each["index"] for each in done})
    for each in Parallel(-1, return_as="generator_unordered")(map(delayed(runs_of), waiting)):
        done.append(each)
        with given.out.open("a") as file:
            print(json.dumps(each), file=file)
    lines = table(done)
    print(f"{len(done)} problems, {len(lines)} default runs; median {lines['seconds'].median():.1f} s on one core")
    print(lines.drop(columns=["index", "sampler", "seconds"]).agg(["sum", "mean"]).round(3).to_string())
    print(lines["sampler"].value_counts().to_string())
    print("Wrong:", sorted(set(lines["index"][lines["certified and wrong"]])))
