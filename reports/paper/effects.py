"""What the inputs do, as frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hyperprior.inference.effects.columns import Column
from hyperprior.inference.effects.curves import Curve, partial_dependence
from hyperprior.inference.effects.functions import is_additive
from hyperprior.inference.effects.slopes import average_slopes
from hyperprior.inference.effects.spread import LEVEL, STATISTICS, Spread
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.record import record
from hyperprior.inference.run import Run
from hyperprior.models.data import Data
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.reports import effects as words


@dataclass(frozen=True, eq=False)
class Effects:
    """Those of one method of a run. Each is computed when first asked for."""

    run: Run
    method: Approximation

    @classmethod
    def of(cls, run: Run) -> "Effects | None":
        """By the method that `predict` would use, if the run has one that can predict."""
        return cls(run, next(iter(run.methods.values()))) if run.methods else None

    @property
    def terms(self) -> list[str]:
        return [term for column in self.run.columns for term in column.terms]

    @cached_property
    def slopes(self) -> Spread:
        with threadpool_limits(1):
            return average_slopes(self.run.problem, self.run.data, self.run.columns, self.method)

    @cached_property
    def curves(self) -> list[Curve]:
        with threadpool_limits(1):
            return partial_dependence(self.run.problem, self.run.data, self.run.columns, self.method)

    def slope_table(self, level: float = LEVEL) -> pd.DataFrame:
        return _frame(self.run.data, pd.DataFrame({"input": self.terms}), self.slopes.statistics(level))

    def importance_table(self) -> pd.DataFrame:
        names = pd.DataFrame({"input": [curve.column.name for curve in self.curves]})
        return _frame(self.run.data, names, np.array([curve.importance for curve in self.curves]))

    def curve_table(self) -> pd.DataFrame:
        """A number's place on its curve is in `value`, and a category's in `level`."""
        points = pd.DataFrame(
            [
                (curve.column.name, np.nan, curve.column.levels[at])
                if curve.column.levels
                else (curve.column.name, value, None)
                for curve in self.curves
                for at, value in enumerate(curve.values)
            ],
            columns=["input", "value", "level"],
        )
        heights = np.concatenate([curve.height for curve in self.curves])
        return _frame(self.run.data, points.dropna(axis=1, how="all"), heights)


@record
class ReportTables:
    """Each is under a header row."""

    slopes: list[list[str]] | None
    importance: list[list[str]] | None
    coefficients: list[list[str]] | None
    left_out: bool


def report_tables(effects: Effects) -> ReportTables:
    run = effects.run
    few, linear = len(run.columns) <= words.MOST_INPUTS, "coefficients" in run.summary
    own_slopes, ranked = few and not (linear and is_additive(run.data)), few and len(run.columns) > 1
    return ReportTables(
        slopes=words.table(effects.slope_table().to_dict("records"), "Effect") if own_slopes else None,
        importance=words.table(effects.importance_table().to_dict("records"), "Importance") if ranked else None,
        coefficients=words.coefficient_table(run.summary) if linear else None,
        left_out=not few,
    )


def averaged_slope_table(models: Sequence[Effects], shares: Floats, level: float = LEVEL) -> pd.DataFrame:
    """Over several models, by their probabilities. An input has no effect in a model that leaves it out."""
    known: dict[str, Column] = {}
    for column in (column for model in models for column in model.run.columns):
        if known.setdefault(column.name, column).levels != column.levels:
            raise InputError(f"The models read {column.name!r} in different ways, so its effects cannot be averaged.")
    terms, parts = [term for column in known.values() for term in column.terms], []
    for model in models:
        placing = np.equal.outer(terms, model.terms).astype(float)
        parts.append(Spread(placing @ model.slopes.centres, placing @ model.slopes.sds, model.slopes.shares))
    return _frame(models[0].run.data, pd.DataFrame({"input": terms}), Spread.pooled(parts, shares).statistics(level))


def _frame(data: Data, lines: pd.DataFrame, statistics: Floats) -> pd.DataFrame:
    """A row for each of `lines` and each target, or each class."""
    labels = {"target": data.targets[0], "class": data.classes} if data.classes else {"target": data.targets}
    values = pd.DataFrame(statistics.reshape(-1, len(STATISTICS)), columns=STATISTICS)
    return lines.merge(pd.DataFrame(labels), how="cross").join(values)
