"""The record of a whole run, and reading one back. A field that older runs lack is `optional`."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from hyperprior.inference.diagnosis.relevance import Relevance
from hyperprior.inference.diagnosis.scores import Scores
from hyperprior.inference.diagnosis.sensitivity import Sensitivity
from hyperprior.inference.diagnosis.verdicts import Measure
from hyperprior.inference.effects.coefficients import Coefficient
from hyperprior.inference.model_check.findings import ModelCheck
from hyperprior.inference.names import APPROXIMATIONS, method_module
from hyperprior.inference.plain import Summary
from hyperprior.inference.record import optional, record
from hyperprior.inference.records.method import MethodRecord
from hyperprior.inference.records.reference import ReferenceRecord, SearchRecord
from hyperprior.models.data import FarValues
from hyperprior.models.types import Floats, Ints


@record
class Header:
    """How any job was run."""

    format: int
    job: str
    command: str
    seed: int
    versions: dict[str, str]


@record
class ModelRecord:
    columns: Sequence[str]
    used: Sequence[str]
    categories: Mapping[str, Sequence[str]]
    missing: Sequence[str] | None = optional()
    left_out: dict[str, str]
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    hidden: tuple[int, ...]
    groups: str
    weights: int
    alpha: str
    beta: str | None  # Classes have none.
    standardize: bool
    likelihood: str | None = optional()  # Gaussian, if a run does not say.
    classes: tuple[str, ...] | None = optional()
    activation: str | None = optional()
    transform: str | None = optional()
    row_weights: str | None = optional()  # The column that holds them.
    unit_weight: float | None = optional()  # Its value for a row whose precision is β.


@record
class RunRecord(Header):
    data: str | None
    rows_used: int
    rows_dropped: int
    model: ModelRecord
    notes: tuple[str, ...] | None = optional()
    far_values: tuple[FarValues, ...] | None = optional()
    lines: Mapping[str, str] | None = optional()
    model_check: ModelCheck | None = optional()
    search: SearchRecord | None = optional()
    reference: ReferenceRecord | None = optional()
    approximations: dict[str, MethodRecord]
    sensitivity: list[Sensitivity] | None = optional()
    test: dict[str, Scores] | None = optional()
    relevance: dict[str, Relevance] | None = optional()
    coefficients: list[Coefficient] | None = optional()  # Of a linear model, by the method that `predict` uses.
    verdicts: dict[str, str] | None = optional()  # For `validate`, a copy of its one approximation's.
    measures: dict[str, Measure] | None = optional()


def read_record[R](summary: Summary, kind: type[R]) -> R:
    """The inverse of `plain`. A number that was not finite comes back as NaN, and is written as null again."""
    return _converter().structure(summary, kind)


@cache
def _converter() -> Any:
    from cattrs import Converter

    def methods(entries: Summary, _: Any) -> dict[str, MethodRecord]:
        kinds = {name: method_module(name).Record if name in APPROXIMATIONS else MethodRecord for name in entries}
        return {name: converter.structure(entry, kinds[name]) for name, entry in entries.items()}

    def number(value: float | None, _: Any) -> float:
        return np.nan if value is None else float(value)

    converter = Converter(detailed_validation=False)
    converter.register_structure_hook(float, number)
    converter.register_structure_hook(float | None, number)
    converter.register_structure_hook_func((Floats,).__contains__, lambda values, _: np.array(values, float))
    converter.register_structure_hook_func((Ints,).__contains__, lambda values, _: np.array(values, np.int64))
    converter.register_structure_hook_func((dict[str, MethodRecord],).__contains__, methods)
    return converter
