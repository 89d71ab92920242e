"""The time of each whole command, once compiled, and what compiling adds.

./run python benchmarks/commands.py
"""

import os
import tempfile

import pandas as pd
from problems import friedman, timed

import hyperprior as hp

COMMANDS = (
    "--help",
    "check sine --test new.csv --out run",
    "check robot-arm",
    "fit rows.csv --target y --method evidence",
    "predict run new.csv",
    "validate run --predictions guesses.csv",
    "report run",
    "compare sine --hidden 0 --hidden 2 --hidden 4 --hidden 8",
    "compare sine --hidden 0 --hidden 2 --hidden 4 --hidden 8 --fast",
    "calibrate --hidden 4 --out calibration",
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        new = hp.datasets.sine(50, 1)[0]
        new.to_csv("new.csv", index=False)
        hp.check("sine", explain=False).predict(new, "evidence").to_csv("guesses.csv", index=False)
        pd.concat(friedman(500), axis=1).to_csv("rows.csv", index=False)
        for command in COMMANDS:
            print(f"{timed(['-m', 'hyperprior', *command.split()]):6.2f} s  {command}", flush=True)
        print(f"{timed(['-m', 'hyperprior', 'check', 'sine'], NUMBA_CACHE_DIR=scratch):6.2f} s  check sine, cold")
        print(hp.load("calibration"))
