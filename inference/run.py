"""Everything that one job found. A report is drawn from this alone, and a run folder restores it whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hyperprior.inference.effects.columns import Column, columns_of
from hyperprior.inference.plain import Summary, plain
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.ensemble import Ensemble
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.records.run import RunRecord
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem


@dataclass(frozen=True, eq=False)
class Run:
    data: Data
    problem: Problem
    probes: Probes
    draws: Draws | None
    approximations: dict[str, Approximation]
    record: RunRecord
    ensemble: Ensemble | None = None  # What is known of the posterior, if the draws are not certified.

    @cached_property
    def summary(self) -> Summary:
        return plain(self.record)

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.record.model.used, self.record.model.categories)

    def noting(self, **findings: Any) -> "Run":
        """The same run, with these fields of its record changed."""
        return replace(self, record=replace(self.record, **findings))

    @property
    def methods(self) -> dict[str, Approximation]:
        """Whatever can predict, the reference first."""
        return {**({"reference": self.draws} if self.draws else {}), **self.approximations}

    @property
    def gaussians(self) -> dict[str, Gaussian]:
        return {name: method for name, method in self.approximations.items() if isinstance(method, Gaussian)}
