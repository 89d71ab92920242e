"""The problems that the benchmarks share. Each has training rows, test rows, and a last column to predict."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import hyperprior as hp

Pair = tuple[pd.DataFrame, pd.DataFrame]


def timed(arguments: list, **environment: str) -> float:
    """The seconds that Python takes on `arguments`. OPENBLAS_CORETYPE and its like would slow BLAS, so they go."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment, started = others | {"OPENBLAS_NUM_THREADS": "1"} | environment, time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def _frames(x: np.ndarray, y: np.ndarray) -> Pair:
    return pd.DataFrame(x).add_prefix("x"), pd.DataFrame({"y": y})


def friedman(rows: int, seed: int = 0) -> Pair:
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 8))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return _frames(x, signal + rng.normal(size=rows))


def two_of_five(rows: int, seed: int = 0) -> Pair:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 5))
    return _frames(x, np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] ** 2 + rng.normal(0, 0.2, rows))


def wave(kind: str, rows: int, seed: int = 0) -> Pair:
    """One function of two inputs, seen through each kind of noise."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 2))
    f = np.sin(1.5 * x[:, 0]) + 0.5 * x[:, 1]
    targets = {
        "heavy": f + 0.2 * rng.standard_t(3, rows),
        "varying": f + 0.2 * np.exp(0.6 * x[:, 0]) * rng.normal(size=rows),
        "plain": f + 0.2 * rng.normal(size=rows),
        "two": np.digitize(3 * f + rng.logistic(size=rows), [0]),
        "three": np.digitize(3 * f + rng.logistic(size=rows), [-1.5, 1.5]),
    }
    return _frames(x, targets[kind])


def standard_split(data: Path, name: str, index: int) -> tuple[Pair, Pair]:
    """One of the 20 splits of a UCI table on which results are published."""
    table, state = pd.read_csv(data / f"{name}.csv"), np.random.RandomState(1)
    order = [state.permutation(len(table)) for _ in range(index + 1)][-1]
    train, test = (table.iloc[rows].reset_index(drop=True) for rows in np.split(order, [round(0.9 * len(table))]))
    return (train.iloc[:, :-1], train.iloc[:, -1:]), (test.iloc[:, :-1], test.iloc[:, -1:])


# A maker and its rows, or a UCI table's name; then the net.
PROBLEMS = {
    "sine": ((hp.datasets.sine, 40), {"hidden": "8"}),
    "robot-arm": ((hp.datasets.robot_arm, 200), {"hidden": "16"}),
    "friedman": ((friedman, 500), {"hidden": "16"}),
    "ard": ((two_of_five, 150), {"hidden": "8", "groups": "ard"}),
    "5000-rows": ((friedman, 5000), {"hidden": "16"}),
    "yacht": ("yacht", {"hidden": "50"}),
    "energy": ("energy", {"hidden": "16,16"}),
    "student": ((partial(wave, "heavy"), 200), {"hidden": "8", "likelihood": "student"}),
    "varying": ((partial(wave, "varying"), 200), {"hidden": "8", "likelihood": "varying"}),
    "relu": ((partial(wave, "plain"), 200), {"hidden": "8", "activation": "relu"}),
    "two-classes": ((partial(wave, "two"), 200), {"hidden": "8", "likelihood": "categorical"}),
    "three-classes": ((partial(wave, "three"), 200), {"hidden": "8", "likelihood": "categorical"}),
}


def train_and_test(name: str, data: Path) -> tuple[Pair, Pair]:
    source = PROBLEMS[name][0]
    if isinstance(source, str):
        return standard_split(data, source, 0)
    make, rows = source
    return make(rows, 0), make(50, 1)
