"""Rows that differ from a central training row in one of the user's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperprior.inference.effects.columns import Column
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.figures.style import name_levels

_MOST_SLICES, _MOST_TRIED = 3, 50


@dataclass(frozen=True, eq=False)
class Slice:
    """A number runs a little past its range. A category takes its levels, and nothing between or beyond them."""

    column: Column
    row: int
    along: Floats  # In the user's units, or the places of the levels.
    x: Floats  # In the model's.
    seen: tuple[float, float]

    @classmethod
    def of(cls, run: Run, column: Column, row: int, beyond: float = 0.25, points: int = 120) -> "Slice":
        if column.levels:
            along, values = np.arange(len(column.levels), dtype=float), column.codes
            low, high = along[0], along[-1]
        else:
            low, high = run.data.x[:, column.start].min(), run.data.x[:, column.start].max()
            along = np.linspace(low - beyond * (high - low), high + beyond * (high - low), points)
            values = along[:, None]
        rows = column.set_to(np.tile(run.data.x[row], (len(along), 1)), values)
        return cls(column, row, along, run.data.x_scale.to_model(rows), (low, high))

    @property
    def within(self) -> Any:
        return (self.seen[0] <= self.along) & (self.along <= self.seen[1])

    def mark(self, ax: Any) -> str:
        """Label the axis, and shade what lies beyond the data. Returns the key of any levels that are numbered."""
        ax.set(xlabel=self.column.name)
        if self.column.levels:
            return name_levels(ax, self.column.levels)
        ax.margins(x=0)
        for ends in ((self.along[0], self.seen[0]), (self.seen[1], self.along[-1])):
            ax.axvspan(*ends, color="0.93", zorder=0)
        return ""


def influential(run: Run, read: Callable[[Floats], Floats]) -> list[Slice]:
    """Along the columns that move what is `read` most."""
    x = run.problem.x
    centre = int(np.argmin((((x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)) ** 2).sum(1)))
    varying = [column for column in run.columns if np.ptp(x[:, column.inputs], axis=0).any()][:_MOST_TRIED]
    influence = [read(Slice.of(run, column, centre, 0.0, 9).x).std(0).sum() for column in varying]
    chosen = [varying[at] for at in sorted(np.argsort(influence)[-_MOST_SLICES:])] or run.columns[:1]
    return [Slice.of(run, column, centre) for column in chosen]


def slices_caption(run: Run, slices: list[Slice]) -> str:
    caption = " Grey marks inputs beyond the data." * any(not each.column.levels for each in slices)
    if len(run.columns) == 1:
        return caption
    which = "one input" if len(slices) == len(run.columns) else "one of the most influential inputs"
    return (
        f"{caption} Each panel moves {which} away from a central training row (number {slices[0].row + 1} of those "
        "used), so it may also cross gaps in the data."
    )
