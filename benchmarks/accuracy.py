"""RMSE and test log likelihood of nets with 50 hidden units on the standard UCI splits.

    ./run python benchmarks/accuracy.py DATA

DATA is a folder with yacht.csv, energy.csv and concrete.csv.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from problems import standard_split

import hyperprior as hp

# Groups, chains, and draws of each. Concrete's groups did best on the last fifth of the first split's training rows.
SETTINGS = {"yacht": ("single", 4, 300), "energy": ("single", 4, 1000), "concrete": ("layer", 8, 1000)}


def scores(data: Path, name: str, index: int) -> list[dict]:
    started, (train, test) = time.perf_counter(), standard_split(data, name, index)
    groups, chains, draws = SETTINGS[name]
    options = {"hidden": 50, "groups": groups, "test": test, "restarts": 4, "seed": index}
    sampled = hp.sample(*train, chains=chains, draws=draws, max_draws=draws, **options).summary
    lines = []
    for method, found in (sampled["test"] | hp.fit(*train, **options).summary["test"]).items():
        (own,) = found.values()
        lines.append({"table": name, "method": method} | {key: own[key]["value"] for key in ("rmse", "log_score")})
    print(
        index,
        lines,
        f"certified: {sampled['reference']['certified']}, {time.perf_counter() - started:.0f} s",
        flush=True,
    )
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs=3, default=[20, 3, 20], help="of yacht, energy and concrete")
    given = parser.parse_args()
    splits = [(name, index) for name, count in zip(SETTINGS, given.splits, strict=True) for index in range(count)]
    table = pd.DataFrame(line for split in splits for line in scores(given.data, *split))
    print(table.groupby(["table", "method"], sort=False).agg(["mean", "sem", "count"]).round(3).to_string())
