"""Posterior draws of all the weights and precisions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hyperprior.inference.predictive import MixturePredictive
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays begin (chain, draw). It is an `Approximation` too, so one sample can be judged against another."""

    problem: Problem
    w: Floats
    precisions: Floats
    statistics: dict[str, Any]

    @property
    def h(self) -> None:
        """Draws settle on no single α and β."""

    @property
    def alpha(self) -> Floats:
        return self.precisions[..., : self.problem.n_groups]

    @property
    def beta(self) -> Floats:
        return self.precisions[..., self.problem.n_groups :]

    @cached_property
    def squares(self) -> Floats:
        return self.problem.squares(self.w)

    def f(self, x: Floats) -> Floats:
        return self.problem.network.predict(self.w, x)

    def predictive(self, x: Floats) -> MixturePredictive:
        count = self.w.shape[0] * self.w.shape[1]
        f = self.f(x)
        return MixturePredictive(f.reshape(count, *f.shape[2:]), self.beta.reshape(count, 1, -1) ** -0.5)
