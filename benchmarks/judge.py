"""Measure the judge on approximations whose right verdict is known. Prints the table of docs/verdicts.md.

python benchmarks/judge.py
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import hyperprior as hp

SHAPES = {
    "line": lambda x: x.sum(1),
    "sine": lambda x: np.sin(2 * x[:, 0]),
    "bump": lambda x: 2 * np.exp(-(x**2).sum(1)),
    "step": lambda x: np.tanh(4 * x[:, 0]) + 0.3 * x[:, -1],
    "bowl": lambda x: 0.5 * (x**2).sum(1),
}


def verdicts(index: int) -> list[tuple[str, str]]:
    """One problem, varied in shape, rows, inputs, targets, noise, depth, grouping and hyperprior."""
    rng = np.random.default_rng([7, index])
    rows, inputs, targets = int(rng.choice([15, 30, 60, 120])), int(rng.integers(1, 4)), 1 + (index % 7 == 0)
    x, test = rng.uniform(-2, 2, (rows, inputs)), rng.uniform(-2, 2, (60, inputs))
    y = np.column_stack([list(SHAPES.values())[(index + t) % 5](x) for t in range(targets)])
    y += rng.normal(0, rng.choice([0.1, 0.2, 0.5]), y.shape)
    model = {
        "hidden": [0, 2, 4, 8, 6, (4, 4)][index % 6],
        "groups": str(rng.choice(["single", "single", "layer", "ard"])),
    }
    model |= {"alpha": "gamma:1,0.1", "beta": "gamma:1,0.01"} if index % 2 else {}
    first, second = (hp.sample(x, y, test=test, seed=seed, cores=1, **model) for seed in (1, 2))
    table = second.predict(test)
    if not first.summary["reference"]["certified"]:
        wrong = hp.validate(first, table.assign(sd=2 * table["sd"]), cores=1).summary["verdicts"]
        same = hp.validate(first, second.idata, cores=1).summary["verdicts"]
        return [("uncertified reference", verdict) for verdict in [*wrong.values(), *same.values()]]
    approximations = {
        "second reference": second.idata,
        "mean shifted by sd/2": table.assign(mean=table["mean"] + table["sd"] / 2),
        "sd halved": table.assign(sd=table["sd"] / 2),
        "sd doubled": table.assign(sd=table["sd"] * 2),
    }
    return [
        (name, verdict)
        for name, approximation in approximations.items()
        for verdict in hp.validate(first, approximation, cores=1).summary["verdicts"].values()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=48)
    found = Parallel(-1)(delayed(verdicts)(index) for index in range(parser.parse_args().problems))
    lines = pd.DataFrame([line for problem in found for line in problem], columns=["approximation", "verdict"])
    print(pd.crosstab(lines["approximation"], lines["verdict"]).to_string())
