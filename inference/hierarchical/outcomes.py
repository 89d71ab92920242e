"""What draws of a hierarchical model are judged on, and the questions that are put to them. This needs no PyMC."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hyperprior.inference.diagnosis import questions
from hyperprior.inference.diagnosis.questions import Answer, Divergence, ErrorBars, offset_in_sds
from hyperprior.inference.diagnosis.verdicts import Judge, Measure
from hyperprior.inference.posterior.monte_carlo import batch_means
from hyperprior.inference.posterior.predictive import MixturePredictive, Predictive, SamplePredictive
from hyperprior.inference.workers import Workers
from hyperprior.models.types import Floats

KINDS = ("h", "y", "f", "named")
QUESTIONS = ("hyperparameters", "predictions", "error_bars", "variables")

Columns = tuple[str, dict[str, Any]]  # A kind of outcome, and for each name, which of its entries are asked about.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """For each kind, arrays by name, each (chain, draw, entry). The judge takes these in place of a net's draws."""

    h: dict[str, Floats]  # Each unconstrained coordinate of the hyperparameters.
    y: dict[str, Floats]  # New observations at the probes.
    f: dict[str, Floats]
    named: dict[str, Floats]  # The variables that the user named.

    def each(self, change: Callable[[Floats], Floats]) -> "Outcomes":
        return Outcomes(*({name: change(values) for name, values in getattr(self, kind).items()} for kind in KINDS))

    @property
    def w(self) -> Floats:
        """Any one array, for its shape."""
        return next(values for kind in KINDS for values in getattr(self, kind).values())

    def by_chain(self) -> list["Outcomes"]:
        return [self.each(lambda values, i=i: values[i : i + 1]) for i in range(len(self.w))]  # type: ignore[misc]

    def has(self, columns: Columns) -> bool:
        return set(columns[1]) <= set(getattr(self, columns[0]))

    def table(self, columns: Columns) -> Floats:
        """(chain, draw, row, name)."""
        return np.stack([getattr(self, columns[0])[name][..., rows] for name, rows in columns[1].items()], axis=-1)

    def predictive(self, columns: Columns) -> Predictive:
        values = np.concatenate(self.table(columns))
        return MixturePredictive(values, 0 * values[:, :1]) if columns[0] == "f" else SamplePredictive(values)


def _varying(reference: Outcomes, kind: str) -> Columns:
    """The entries that the posterior leaves open. Shorter variables repeat theirs, to fill a table."""
    rows = {name: np.flatnonzero(np.ptp(values, axis=(0, 1))) for name, values in getattr(reference, kind).items()}
    longest = max(map(len, rows.values()), default=0)
    return kind, {name: np.resize(own, longest) for name, own in rows.items() if len(own)}


class _Asked:
    """What the three questions share."""

    _x: Any

    def quantities(self, draws: Any) -> Floats:
        return draws.table(self._x)


class _Offsets(_Asked):
    """(h′ − E h)/sd h, for each unconstrained coordinate."""

    def __init__(self, reference: Outcomes, columns: Columns) -> None:
        self._x, self._centre = columns, reference.table(columns).mean((0, 1, 2))

    def quantities(self, draws: Any) -> Floats:
        return draws.table(self._x)[:, :, 0] - self._centre

    def means(self, draws: Any) -> Floats:
        return questions.moments(self.quantities(draws))

    def floor(self, means: Floats) -> float:
        return 0.0

    def ask(self, method: Any) -> Answer | None:
        if not method.has(self._x):
            return None
        own = batch_means(self.quantities(method))
        return Answer(list(self._x[1]), own, lambda *both: np.abs(offset_in_sds(*both)), offset_in_sds)


class _Marginals(_Asked, Divergence):
    """A net's `Divergence`, between draws: of new observations, or of the variables that were named."""

    def __init__(self, reference: Outcomes, columns: Columns, workers: Workers) -> None:
        self._x, self._workers, self._targets = columns, workers, tuple(columns[1])
        self._edges = np.quantile(reference.table(columns), questions.BIN_PROBABILITIES, axis=(0, 1), method="lower")

    def ask(self, method: Any) -> Any:
        return super().ask(method) if method.has(self._x) else None


class _Spreads(_Asked, ErrorBars):
    """A net's `ErrorBars`."""

    def __init__(self, reference: Outcomes, columns: Columns) -> None:
        values = reference.table(columns)
        self._x, self._centre, self._targets = columns, values.mean((0, 1)), tuple(columns[1])
        counted = [name in reference.y and not (reference.y[name] % 1).any() for name in columns[1]]
        probabilities = np.array(counted) & (values.min((0, 1, 2)) >= 0) & (values.max((0, 1, 2)) <= 1)
        self._negligible: Any = questions.NEGLIGIBLE_PROBABILITY * probabilities

    def quantities(self, draws: Any) -> Floats:
        return draws.table(self._x) - self._centre

    def ask(self, method: Any) -> Answer | None:
        return super().ask(method) if method.has(self._x) else None


class HierarchyJudge(Judge):
    """Uncertified draws may have missed a funnel's neck, which no weighting makes up for. So they decide nothing."""

    def __init__(self, reference: Outcomes, certified: bool, workers: Workers, tolerances: Mapping[str, float]) -> None:
        draws: Any = reference
        super().__init__(draws, None, draws, workers, {**tolerances, "variables": tolerances["predictions"]})
        self._certified = certified

    def questions(self, draws: Any, probes: Any, workers: Workers) -> dict[str, Any]:
        makers: dict[str, Any] = {"h": _Offsets, "f": _Spreads}
        return {
            question: makers[kind](draws, columns) if kind in makers else _Marginals(draws, columns, workers)
            for question, kind in zip(QUESTIONS, KINDS, strict=True)
            if (columns := _varying(draws, kind))[1]
        }

    def measure(self, method: Any) -> dict[str, Measure]:
        found = super().measure(method)
        if self._certified:
            return found
        return {
            name: replace(own, verdict="undecided", low=0, high=np.inf, basis="none") for name, own in found.items()
        }
