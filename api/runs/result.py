"""What a job returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from hyperprior.inference.plain import Summary
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.run import Run
from hyperprior.models.errors import InputError
from hyperprior.runs import storage
from hyperprior.runs.prediction import predict
from hyperprior.runs.saved import Saved
from hyperprior.runs.tree import from_tree, to_idata, to_tree


class Result(Saved):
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

    def _write_numbers(self, folder: Path) -> None:
        storage.write_run(folder, to_tree(self._run), self.summary)

    def _render(self) -> str:
        from hyperprior.reports.page import render

        return render(self._run)
