"""What the model check finds."""

from dataclasses import dataclass

from hyperprior.inference.record import optional, record
from hyperprior.models.types import Floats


@record
class Finding:
    kind: str
    target: str
    sentence: str
    remedy: str
    size: float  # Its meaning depends on the kind: see docs/model-check.md.
    p: float  # Multiplied by the number of tests.
    along: tuple[str, ...] | None = optional()  # An input, or two that multiply. Empty for the fit itself.
    bound: float | None = optional()  # The end of the target's range that predictions pass.
    of_class: str | None = optional()  # The class in which it shows most surely.


@record
class ModelCheck:
    passed: bool
    findings: list[Finding]
    hard_rows: int | None = optional()  # Rows that could not be left out by reweighting, if they are many.


@dataclass(frozen=True, eq=False)
class Fault:
    """A test's result, of a size that matters. It becomes a finding if it is significant and no other explains it."""

    kind: str
    sentence: str
    size: float
    p: float  # Allows for the axes or rows that this one test searched.
    along: tuple[str, ...] | None = None
    bound: float | None = None
    of_class: str | None = None
    rising: bool = False  # The noise grows with the fit, or its long side is the upper one.
    gain: float = 0.0  # The nats that a noise model without this fault would gain on the residuals.
    rest: Floats | None = None  # The residuals with this fault taken out.
