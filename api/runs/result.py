"""What a job returns."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from hyperprior.inference.plain import Summary
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.run import Run
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.reports.paper.effects import Effects
from hyperprior.runs import storage
from hyperprior.runs.export import Exportable
from hyperprior.runs.functions import function_draws
from hyperprior.runs.prediction import UNCERTIFIED, choose_method, predict
from hyperprior.runs.saved import Saved
from hyperprior.runs.tree import from_tree, to_idata, to_tree

if TYPE_CHECKING:
    from hyperprior.reports.figures.style import Picture


class Result(Saved, Exportable):
    """A finished run. Printing it shows the verdicts."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> "Result":
        return cls(from_tree(tree))

    @property
    def summary(self) -> Summary:
        return self._run.summary

    @cached_property
    def idata(self) -> xr.DataTree:
        """The run for ArviZ and PyMC: what `posterior.nc` holds, and all that follows from the draws."""
        return to_idata(self._run)

    @property
    def approximations(self) -> dict[str, Any]:
        """Each fitted method. A Gaussian has `w`, `covariance`, `alpha` and `beta`, in the model's units."""
        return self._run.approximations

    @property
    def draws(self) -> Draws:
        """The reference's draws in the model's units, for the functions of `conditions`."""
        if self._run.draws is None:
            raise InputError("This run has no reference. Make one with `sample` or `check`.")
        return self._run.draws

    def predict(
        self, X: Any, method: str | None = None, level: float | None = 0.95, function: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """The mean, sd and central interval of a new observation, for each row and target.

        For classes they are those of each class's probability.
        `method` is "reference" or one of `approximations`; by default, the first of these that the run has.
        `function` adds the same for f, without the noise. A `level` of None leaves out the intervals.
        `reading` describes a file: `sep`, `decimal`, `header`, `sheet`, `missing` and `encoding`.
        """
        return predict([self._run], np.ones(1), X, method, level, function, **reading)

    def effects(self, method: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """The slope of the prediction along each input, averaged over the rows, in your units.

        For a category it is the difference from the first, and for classes it is that of each one's probability.
        `method` is as in `predict`, and `level` is the probability inside the interval.
        """
        table = self._effects_by(method).slope_table(level)
        self._warn()
        return table

    def function_draws(
        self, X: Any, method: str | None = None, draws: int = 1000, seed: int = 0, **reading: Any
    ) -> xr.DataArray:
        """Draws of the function, without the noise, in your units: (draw, row, target), or (draw, row, class).

        Each is one whole function, and the same in every call with the same `draws` and `seed`. The reference gives
        evenly spaced draws, and no more than it has. The rest is as in `predict`.
        """
        return function_draws(self._run, X, method, draws, seed, **reading)

    def formula(self, method: str | None = None) -> str:
        """One fitted net in your units, as the source of a NumPy function `predict(table)`.

        By default it is MacKay's most probable net if the run has that, and else the most typical draw.
        """
        from hyperprior.reports.paper.formula import source

        run = self._run
        if method is None and run.record.job == "check":
            method = "evidence"
        choose_method(run, method)
        self._warn()
        return source(run, method or next(iter(run.methods)))

    @cached_property
    def _effects(self) -> Effects | None:
        return Effects.of(self._run)

    def _effects_by(self, method: str | None) -> Effects:
        chosen = choose_method(self._run, method)
        return self._effects if self._effects and self._effects.method is chosen else Effects(self._run, chosen)

    @property
    def _doubt(self) -> str | None:
        return UNCERTIFIED if self._run.ensemble else None

    def _draw(self) -> "list[Picture]":
        from hyperprior.reports.page import draw

        return [picture for pictures in draw(self._run).values() for picture in pictures] + self._draw_effects()

    def _draw_effects(self) -> "list[Picture]":
        from hyperprior.reports.figures import effects, style

        with style.house_style([self.summary["model"]]):
            return [*effects.curves(self._effects), *effects.importance(self._effects)] if self._effects else []

    def _tabulate(self) -> dict[str, pd.DataFrame]:
        from hyperprior.reports.paper.tables import of_run

        return of_run(self._run, self._effects)

    def _texts(self) -> dict[str, str]:
        from hyperprior.reports.paper.methods import of_run

        with warnings.catch_warnings(action="ignore", category=HyperpriorWarning):  # `export` has said it.
            return {"methods.md": of_run(self.summary)} | ({"net.py": self.formula()} if self._run.methods else {})

    def _repr_html_(self) -> str:
        from hyperprior.reports.notebook import of_run

        return of_run(self._run)

    def _write_numbers(self, folder: Path) -> None:
        storage.write_run(folder, to_tree(self._run), self.summary)

    def _render(self) -> str:
        from hyperprior.reports.page import render

        return render(self._run)
