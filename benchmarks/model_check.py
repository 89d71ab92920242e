"""Measure the model check on problems whose faults are known. Prints the table of docs/model-check.md.

python benchmarks/model_check.py [CASE ...] [--problems FIRST LAST] [--seed 2] [--out FILE.jsonl]

Results are added to the file, and a problem that it already holds is skipped.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import hyperprior as hp
from hyperprior.models.types import Floats

BUDGET = {"draws": 250, "max_draws": 250, "restarts": 2, "cores": 1}
SOUND = {"sound": 200} | {
    f"sound, {name}": 20 for name in ("student", "varying", "log", "weights", "classes")
}  # How many problems of each.
# The kinds of finding that name each fault.
FAULTS = {
    "spread with an input": {"spread"},
    "spread with the fit": {"spread"},
    "heavy tails": {"tails", "outliers"},
    "one outlier": {"outliers", "tails"},
    "5% outliers": {"outliers", "tails"},
    "skew": {"skew"},
    "missed curve": {"structure"},
    "missed interaction": {"structure"},
    "positive target": {"range"},
    "few values": {"few_values"},
    "dependence": {"dependence"},
    "missed boundary": {"structure", "calibration"},
}
EACH_FAULT = 40


def teacher(x: Floats, width: int, rng: np.random.Generator) -> Floats:
    """A random net's function, with mean 0 and sd 1."""
    units = np.tanh(x @ rng.normal(0, 1.5, (x.shape[1], width)) / x.shape[1] ** 0.5 + rng.normal(size=width))
    features = units if width else x
    f = features @ rng.normal(size=features.shape[1])
    return (f - f.mean()) / f.std()


def inputs(rows: int, count: int, rng: np.random.Generator) -> Floats:
    """Uniform, normal or skewed; at times with an indicator; and sorted by the first in half the problems."""
    shape = rows, count
    x = [rng.uniform(-2, 2, shape), rng.normal(size=shape), rng.gamma(2, 0.7, shape) - 1.4][rng.integers(3)]
    if count > 2 and rng.random() < 0.5:
        x[:, -1] = rng.permutation(rows) < 0.3 * rows
    return x[np.argsort(x[:, 0])] if rng.random() < 0.5 else x


def sound(case: str, rng: np.random.Generator) -> dict[str, Any]:
    rows, width = int(rng.choice([20, 40, 80, 150, 400])), int(rng.choice([0, 1, 2, 3, 4]))
    x, sd = inputs(rows, int(rng.choice([1, 1, 2, 3, 5])), rng), rng.choice([0.1, 0.3, 0.6, 1.5])
    f = np.column_stack([teacher(x, width, rng)] * (1 + (rng.random() < 0.15)))
    hidden = width + int(rng.choice([0, 2, 4])) * (width > 0 and rows < 400)
    # An offset makes some targets positive by chance.
    noise, offset, model = sd * rng.normal(size=f.shape), rng.choice([0, 3, 6]), {"X": x, "hidden": hidden}
    match case.removeprefix("sound, "):
        case "student":
            return model | {"y": f + sd * rng.standard_t(4, f.shape) + offset, "likelihood": "student"}
        case "varying":
            return model | {"y": f + noise * np.exp(0.5 * f) + offset, "likelihood": "varying"}
        case "log":
            return model | {"y": np.exp(f + noise), "transform": "log"}
        case "weights":
            weights = np.exp(rng.normal(0, 1.2, rows))
            return model | {"y": f + noise / np.sqrt(weights)[:, None] + offset, "weights": weights}
        case "classes":  # From all but separable to all but random.
            logits = f[:, :1] * [[-1, 1], [-1, 0, 1]][rng.integers(2)] / sd
            return model | {"y": (logits + rng.gumbel(size=logits.shape)).argmax(1), "likelihood": "categorical"}
    return model | {"y": f + noise + offset}


def faulty(case: str, rng: np.random.Generator, rows: int = 150) -> dict[str, Any]:
    x, width = inputs(rows, int(rng.integers(1 + (case == "missed interaction"), 4)), rng), int(rng.choice([0, 2, 3]))
    if case.startswith("missed"):
        width = 0 if case == "missed interaction" else int(rng.integers(2))
    f, noise, sd = teacher(x, width, rng), rng.normal(size=rows), rng.choice([0.15, 0.3, 0.5])
    match case:
        case "spread with an input" | "spread with the fit":  # The sd grows fivefold from end to end.
            noise *= 5 ** ((f if case.endswith("fit") else x[:, 0]).argsort().argsort() / rows - 0.5)
        case "heavy tails":
            noise = rng.standard_t(2.5, rows)
        case "one outlier":
            noise[rng.integers(rows)] = rng.choice([-7, 7])
        case "5% outliers":
            noise[rng.permutation(rows)[: rows // 20]] = rng.uniform(5, 15, rows // 20) * rng.choice(
                [-1, 1], rows // 20
            )
        case "skew":
            noise = (rng.gamma(2, size=rows) - 2) / 2**0.5 * rng.choice([-1, 1])
        case "missed curve" | "missed interaction":  # As large as the noise.
            missed = np.cos(3 * x[:, 0]) if case == "missed curve" else x[:, 0] * x[:, 1]
            noise += missed / missed.std()
        case "positive target":
            return {"X": x, "y": np.exp(f + 0.7 * noise), "hidden": width}
        case "few values":
            cuts = [[0.0], [-0.5, 0.5], [-1.0, 0.0, 1.0]][rng.integers(3)]
            return {"X": x, "y": 1.0 + np.digitize(f + 0.5 * noise, cuts), "hidden": width}
        case "missed boundary":  # A line for classes that lie in bands, with one row in ten on the wrong side.
            middle = np.abs(x[:, 0] - np.median(x[:, 0]))
            return {"X": x, "y": (middle < np.median(middle)) ^ (rng.random(rows) < 0.1), "hidden": 0}
        case "dependence":
            noise = lfilter([0.8], [1, -0.6], noise)
    return {"X": x, "y": f + sd * noise, "hidden": width}


def sample(case: str, index: int, seed: int) -> Any:
    rng = np.random.default_rng([seed, index, *case.encode()])
    return hp.sample(**(sound if case in SOUND else faulty)(case, rng), **BUDGET, seed=index)


def condensed(runs: pd.DataFrame) -> pd.Series:
    right = FAULTS.get(runs.name, set())
    return pd.Series(
        {
            "problems": len(runs),
            "certified": runs["certified"].sum(),
            "failed": runs["kinds"].map(bool).sum(),
            "named": runs["kinds"].map(lambda kinds: bool(right & set(kinds))).sum(),
            "several findings": (runs["kinds"].map(len) > 1).sum(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=[*SOUND, *FAULTS], metavar="CASE")
    parser.add_argument("--problems", type=int, nargs=2, default=[0, 200], help="only these of each case")
    parser.add_argument("--seed", type=int, default=2, help="the thresholds were chosen on seeds 0 and 1")
    parser.add_argument("--out", type=Path, default=Path("model_check.jsonl"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", hp.HyperpriorWarning)
    given.out.touch()
    lines = [line for line in map(json.loads, given.out.read_text().splitlines()) if line["seed"] == given.seed]
    done = {(line["case"], line["index"]) for line in lines}
    for case in given.cases or [*SOUND, *FAULTS]:
        for index in range(SOUND.get(case, EACH_FAULT))[slice(*given.problems)]:
            if (case, index) not in done:
                summary = sample(case, index, given.seed).summary
                kinds = [finding["kind"] for finding in summary["model_check"]["findings"]]
                certified = summary["reference"]["certified"]
                lines.append({"case": case, "index": index, "seed": given.seed, "certified": certified, "kinds": kinds})
                with given.out.open("a") as file:
                    print(json.dumps(lines[-1]), file=file)
    print(pd.DataFrame(lines).groupby("case", sort=False).apply(condensed).to_string())
