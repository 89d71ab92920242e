"""The user's columns among the net's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hyperprior.models.types import Floats


@dataclass(frozen=True)
class Column:
    """A number is one input. Two categories are one indicator, and more are one each."""

    name: str
    start: int
    levels: tuple[str, ...] = ()

    @property
    def codes(self) -> Floats:
        """The inputs that stand for each level: (level, input)."""
        return np.eye(len(self.levels))[:, int(len(self.levels) == 2) :]

    @property
    def inputs(self) -> slice:
        return slice(self.start, self.start + (len(self.levels) if len(self.levels) > 2 else 1))

    @property
    def terms(self) -> list[str]:
        """A name for each of its effects: the slope, or each later level's difference from the first."""
        return [f"{self.name}={level}" for level in self.levels[1:]] if self.levels else [self.name]

    def set_to(self, x: Floats, value: Floats) -> Floats:
        moved = x.copy()
        moved[:, self.inputs] = value
        return moved


def columns_of(used: Sequence[str], categories: Mapping[str, Sequence[str]]) -> list[Column]:
    columns: list[Column] = []
    for name in used:
        columns.append(Column(name, columns[-1].inputs.stop if columns else 0, tuple(categories.get(name, ()))))
    return columns
