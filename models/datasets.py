"""Built-in problems. Each is drawn from a fixed seed, so it is the same data on every run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class BuiltIn:
    make: Callable[[], tuple[pd.DataFrame, pd.DataFrame]]
    hidden: int


def sine(rows: int = 40, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Inputs and targets of y = sin 2x + noise of sd 0.15, with x uniform on [−2, 2]."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(-2, 2, rows))
    return pd.DataFrame({"x": x}), pd.DataFrame({"y": np.sin(2 * x) + rng.normal(0, 0.15, rows)})


def robot_arm(rows: int = 200, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """MacKay's two-joint arm: y1 + i y2 = 2 e^(i x1) + 1.3 e^(i(x1 + x2)) + noise of sd 0.05."""
    rng = np.random.default_rng(seed)
    x1 = rng.uniform(0.453, 1.932, rows) * rng.choice([-1, 1], rows)
    x2 = rng.uniform(0.534, 3.142, rows)
    hand = 2 * np.exp(1j * x1) + 1.3 * np.exp(1j * (x1 + x2))
    y = np.column_stack([hand.real, hand.imag]) + rng.normal(0, 0.05, (rows, 2))
    return pd.DataFrame({"x1": x1, "x2": x2}), pd.DataFrame(y, columns=["y1", "y2"])


BUILT_IN = {"sine": BuiltIn(sine, hidden=8), "robot-arm": BuiltIn(robot_arm, hidden=16)}
