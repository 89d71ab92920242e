"""`check` and `fit` on real tables, against the best fits known. Prints the tables of docs/certification.md.

python benchmarks/real_tables.py DATA BEST_FITS.json narrow|wide|soft|fit [--seeds 0 1 2] [--out FILE.jsonl]

DATA holds uci/{yacht,energy,concrete,airfoil}.csv, each with its target last, and the files of `SOFT`. BEST_FITS.json
lists a `table`, its `hidden` units, the best `laplace` evidence known, and the log evidence of that fit's `region`.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import hyperprior as hp

HYPERPRIORS = {"alpha": "loguniform:0.001,1e6", "beta": "loguniform:0.01,1e10"}
SOFT = {
    "red wine": ("as-saved/winequality-red.csv", "quality"),
    "penguins": ("as-saved/penguins.csv", "body_mass_g"),
    "air quality": ("as-saved/airquality_R_write_csv.csv", "Ozone"),
    "mcycle": ("mcycle.csv", "accel"),
}


def measure(data: Path, case: dict, part: str, seed: int, **options: int) -> dict:
    file, target = SOFT.get(case["table"], (f"uci/{case['table']}.csv", None))
    target, started = target or pd.read_csv(data / file).columns[-1], time.perf_counter()
    job = hp.fit if part == "fit" else hp.check
    summary = job(data / file, target=target, hidden=case["hidden"], seed=seed, **HYPERPRIORS, **options).summary
    evidence = summary["approximations"]["evidence"]
    line = {"part": part, "case": f"{case['table']}, {case['hidden']}", "seed": seed}
    line |= {"seconds": time.perf_counter() - started, "laplace": evidence["log_evidence"]["value"]}
    line["over_best_fit"] = line["laplace"] - case.get("laplace", np.nan)
    if reference := summary.get("reference"):
        truth = reference["log_evidence"]
        line |= {key: truth[key] for key in ("value", "se", "lower_bound")} | {
            "certified": reference["certified"] and truth["certified"],
            "over_region": truth["value"] - (case.get("region") or np.nan),
            "verdicts": evidence["verdicts"],
            "found": f"{summary['search']['found_best']} of {summary['search']['searches']}",
            "reasons": reference["reasons"] + truth["reasons"],
        }
    return line


def condensed(runs: pd.DataFrame) -> pd.Series:
    line = {"runs": len(runs), "median s": runs["seconds"].median(), "slowest s": runs["seconds"].max()}
    line |= {"fit, worst": runs["over_best_fit"].min(), "fit, best": runs["over_best_fit"].max()}
    if (runs["part"] != "fit").all():
        verdicts, sure = pd.DataFrame(runs["verdicts"].tolist()), runs[runs["certified"].astype(bool)]
        line |= {"certified": len(sure), "in 30 s": (sure["seconds"] < 30).sum()}
        line |= {"log Z from": sure["value"].min(), "to": sure["value"].max(), "over region": sure["over_region"].min()}
        line["decided"] = (verdicts != "undecided").mean(axis=None)
        line["contradicted"] = ((verdicts == "agrees").any() & (verdicts == "differs").any()).sum()
    return pd.Series(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("best_fits", type=Path)
    parser.add_argument("part", choices=["narrow", "wide", "soft", "fit"])
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--tables", nargs="*", help="only these")
    parser.add_argument("--max-draws", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--out", type=Path, default=Path("real_tables.jsonl"), help="runs are added to it")
    given = parser.parse_args()
    known = json.loads(given.best_fits.read_text())
    cases = {
        "narrow": [case for case in known if case["hidden"] < 8],
        "wide": [case for case in known if case["hidden"] == 8],
        "soft": [{"table": name, "hidden": 8} for name in SOFT],
        "fit": known,
    }[given.part]
    budget = {"max_draws": given.max_draws} if "max_draws" in given else {}
    warnings.simplefilter("ignore", hp.HyperpriorWarning)
    hp.check("sine", hidden=1)  # Compilation is not timed.
    for seed in given.seeds:
        for case in [case for case in cases if case["table"] in (given.tables or [case["table"]])]:
            line = measure(given.data, case, given.part, seed, **budget)
            with given.out.open("a") as file:
                print(json.dumps(line), file=file)
    runs = pd.DataFrame(map(json.loads, given.out.read_text().splitlines()))
    runs = runs[runs["part"] == given.part]
    print(runs.groupby("case", sort=False).apply(condensed).round(2).to_string())
