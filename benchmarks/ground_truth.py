"""Measure the reference against answers known by other means. Prints the tables of docs/certification.md.

python benchmarks/ground_truth.py [known] [two-modes] [robot-arm]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

import hyperprior as hp

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"


def measure(cut: float, *data: object, **options: object) -> dict:
    started = time.perf_counter()
    result = hp.check(*data, **options)
    reference = result.summary["reference"]
    return {
        "seconds": time.perf_counter() - started,
        "certified": reference["certified"] and reference["log_evidence"]["certified"],
        "value": reference["log_evidence"]["value"],
        "se": reference["log_evidence"]["se"],
        "mass": float((np.log(result.idata.posterior["beta"]) < cut).mean()),
    }


def against(runs: list[dict], truths: list[dict], mass_key: str) -> dict:
    table, truth = pd.DataFrame(runs), pd.DataFrame(truths)
    certified = table["certified"]
    errors = (table["value"] - truth["log_evidence"]).abs()[certified]
    return {
        "certified": f"{certified.sum()}/{len(table)}",
        "worst error": errors.max(),
        "within 2 se": (errors < 2 * np.hypot(table["se"], truth["log_evidence_se"])[certified]).sum(),
        "worst mass error": (table["mass"] - truth.get(mass_key, np.nan)).abs()[certified].max(),
        "median s": table["seconds"].median(),
        "slowest s": table["seconds"].max(),
    }


def known(seeds: range) -> pd.DataFrame:
    rows = {}
    for name, truth in json.loads((REFERENCE / "values.json").read_text()).items():
        model = {"hidden": truth["hidden"], "alpha": "gamma:1,0.1", "beta": "gamma:1,0.01", "standardize": False}
        runs = [measure(0.7, REFERENCE / f"{name}.csv", target="y", seed=seed, **model) for seed in seeds]
        rows[name] = against(runs, [truth] * len(runs), "noise_mode_mass")
    return pd.DataFrame.from_dict(rows, orient="index")


def two_modes(seeds: range) -> pd.DataFrame:
    cases, rows = json.loads((REFERENCE / "two_modes.json").read_text()), {}
    for hidden in sorted({case["hidden"] for case in cases}):
        chosen = [case for case in cases if case["hidden"] == hidden]
        runs = [
            measure(
                c["cut"],
                c["x"],
                c["y"],
                hidden=hidden,
                alpha=c["alpha"],
                beta=c["beta"],
                standardize=False,
                seed=seeds[0],
            )
            for c in chosen
        ]
        rows[f"{hidden} units"] = against(runs, chosen, "noise_mass")
    return pd.DataFrame.from_dict(rows, orient="index")


def robot_arm(seeds: range) -> pd.DataFrame:
    return pd.DataFrame([measure(0, "robot-arm", seed=seed) for seed in seeds[:5]]).drop(columns="mass")


PARTS = {"known": known, "two-modes": two_modes, "robot-arm": robot_arm}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=list(PARTS))
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    hp.check("sine", hidden=1)  # Compilation is not timed.
    for part in given.parts or PARTS:
        print(PARTS[part](range(given.first_seed, given.first_seed + 10)).round(3).to_string(), end="\n\n", flush=True)
