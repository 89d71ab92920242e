"""Everything that one job found. A report is drawn from this alone, and a run folder restores it whole."""

from dataclasses import dataclass
from typing import Any

from hyperprior.inference.draws import Draws
from hyperprior.inference.gaussian import Gaussian
from hyperprior.inference.predictive import Approximation
from hyperprior.inference.probes import Probes
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem


@dataclass(frozen=True, eq=False)
class Run:
    data: Data
    problem: Problem
    probes: Probes
    draws: Draws | None
    gaussians: dict[str, Gaussian]
    summary: dict[str, Any]

    @property
    def methods(self) -> dict[str, Approximation]:
        """Whatever can predict, the reference first."""
        return {**({"reference": self.draws} if self.draws else {}), **self.gaussians}
