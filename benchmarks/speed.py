"""Effective draws a second: Hyperprior against PyMC with nutpie and NumPyro. Prints the table of docs/speed.md.

    ./run --group benchmark python benchmarks/speed.py DATA [PROBLEM ...]

DATA is a folder with the UCI tables yacht.csv and energy.csv. The measure is the smallest bulk ESS over log α, log β
and f at the test rows, over the seconds of everything but compilation. Every sampler runs as a command of its own.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from peers import PEERS
from problems import PROBLEMS, timed, train_and_test

import hyperprior as hp

OURS = "Hyperprior"
TUNE = 500  # A peer draws twice as many as it tunes. On these problems it tunes for less, to end in about a minute.
SHORTER = {"5000-rows": (30, 60), "yacht": (100, 200), "energy": (60, 120)}
OUTCLASSED = 1.5  # A peer that trails the other by this factor on the first seed sits out the rest.


def measure(name: str, seed: int, peers: list[str], data: Path, cold: bool = False) -> list[dict]:
    (x, y), (test, _) = train_and_test(name, data)
    with tempfile.TemporaryDirectory() as scratch:
        table, run, out = (Path(scratch, part) for part in ("table.csv", "run", "peer.npz"))
        pd.concat([x, y], axis=1).to_csv(table, index=False)
        options = [f"--{key}={value}" for key, value in PROBLEMS[name][1].items()] + [f"--target={t}" for t in y]
        command = ["-m", "hyperprior", "sample", table, *options, "--seed", seed, "--cores", 2, "--out", run]
        whole = timed(command, **({"NUMBA_CACHE_DIR": scratch} if cold else {}))
        result = hp.load(run)
        ours = result.draws
        sampled = {OURS: (ours.w, np.log(ours.precisions), result.summary["reference"]["seconds"], whole)}
        for peer in peers:
            tune = dict(zip(PEERS, SHORTER.get(name, (TUNE, TUNE)), strict=True))[peer]
            command = [Path(__file__).with_name("peers.py"), peer, run, tune, seed, out]
            whole = timed(command, **({"PYTENSOR_FLAGS": f"base_compiledir={scratch}"} if cold else {}))
            with np.load(out) as saved:
                sampled[peer] = saved["w"], saved["log_h"], float(saved["seconds"]), whole

    lines = []
    for sampler, (w, log_h, seconds, whole) in sampled.items():
        outputs = ours.problem.network.predict(w, ((test - x.mean()) / x.std(ddof=0)).to_numpy())
        f = ours.problem.likelihood.mean(outputs)
        values = np.moveaxis(np.concatenate([log_h, f.reshape(*f.shape[:2], -1)], axis=-1), -1, 0)
        ess, r_hat = array_stats.ess(values, method="bulk").min(), array_stats.rhat(values).max()
        figures = {"ESS/s": ess / seconds, "ESS": ess, "R-hat": r_hat, "seconds": seconds, "command": whole}
        lines.append({"problem": name, "sampler": sampler} | {key: float(value) for key, value in figures.items()})
        print("cold" if cold else f"seed {seed}", lines[-1], flush=True)
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("problems", nargs="*", choices=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    hp.sample("sine")  # Compiles the kernels, if this installation has not yet.
    lines = []
    for name in given.problems or PROBLEMS:
        _, *first = found = measure(name, 0, list(PEERS), given.data)
        peers = [line["sampler"] for line in first if OUTCLASSED * line["ESS/s"] > max(each["ESS/s"] for each in first)]
        lines += found + [line for seed in range(1, given.seeds) for line in measure(name, seed, peers, given.data)]
    groups = pd.DataFrame(lines).groupby(["problem", "sampler"], sort=False)
    table = groups.median().assign(seeds=groups.size())
    rates = table["ESS/s"].unstack()
    ratios = rates[OURS] / rates.drop(columns=OURS).max(axis=1)
    print(table.round(3).to_string(), ratios.round(1).to_string(), sep="\n\n")
    mixed = ratios[table["R-hat"].unstack()[OURS] < 1.1]
    for which, part in (("all problems", ratios), (f"the {len(mixed)} on which Hyperprior's chains mix", mixed)):
        print(f"Over the faster peer, geometric mean of {which}: {np.exp(np.log(part).mean()):.1f}")
    if not given.problems:
        measure("sine", 0, list(PEERS), given.data, cold=True)
