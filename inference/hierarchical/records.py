"""What a run of a PyMC model found. The names are those of a net's summary wherever they mean the same."""

from typing import Any

from hyperprior.inference.diagnosis.conditions import Bound, Distance
from hyperprior.inference.diagnosis.error_budget import Step
from hyperprior.inference.diagnosis.sensitivity import Sensitivity
from hyperprior.inference.diagnosis.verdicts import Measure
from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.record import optional, record
from hyperprior.inference.records.reference import Marginal, TrueEvidence
from hyperprior.inference.records.run import Header

KIND = "pymc"

Named = dict[str, Any]  # By variable, in the user's units: a number, or nested lists of them.


@record
class Description:
    hyperparameters: list[str]
    worked_out: bool  # The user did not name them.
    latent: list[str]
    latent_size: int
    observed: dict[str, int]  # How many values each has.
    observed_digest: str
    discrete: int  # How many of those values are counts or classes.
    potentials: list[str]
    variables: list[str]  # That the user asked about.
    coordinates: dict[str, list[str]]  # The names of each hyperparameter's unconstrained values.
    transforms: dict[str, str | None]
    equations: list[str]
    no_evidence: str | None


@record
class ModeRecord:
    hyperparameters: Named
    laplace: float | None  # None if it has no smooth peak.
    mass: Estimate | None = optional()


@record
class SearchRecord:
    searches: int
    found_best: int
    settled: bool
    fits: list[ModeRecord]


@record
class ReferenceRecord:
    certified: bool
    reasons: list[str]
    seconds: float
    chains: int
    draws: int
    draws_spent: int
    sampler: str
    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    hyperparameters: dict[str, Marginal]  # Of each unconstrained coordinate.
    modes: list[ModeRecord]  # In the order of the labels in `sample_stats.mode`.
    log_evidence: TrueEvidence | None = optional()
    true_peak: Named | None = optional()


@record
class Claim:
    value: float
    at_peak: float | None = optional()  # log p(D | h′), which TMB and lme4 report.


@record
class Sharpness:
    """One hyperparameter against the evidence peak. Offsets and z-scores are in its posterior sds."""

    name: str
    sd: float  # Condition (i).
    offset: float  # Of h′ from the posterior mean.
    z_at_map: float  # Theorem 4: the peak of p(h | w, D) at ŵ, from h′.
    z_over_draws: Estimate  # The same, as an RMS over the draws.


@record
class Conditions:
    distance: Distance
    theorem_2: Bound
    peaks: list[Sharpness]


@record
class MethodRecord:
    hyperparameters: Named | None = optional()
    unconstrained: dict[str, float] | None = optional()
    log_evidence: Claim | None = optional()
    refusal: str | None = optional()
    conclusive: bool | None = optional()  # Whether a refusal is the method's own failing.
    verdicts: dict[str, str] | None = optional()
    measures: dict[str, Measure] | None = optional()
    conditions: Conditions | None = optional()
    budget: dict[str, Step] | None = optional()


@record
class RunRecord(Header):
    kind: str = KIND
    data: str | None  # The file that holds the model.
    model: Description
    notes: tuple[str, ...]
    search: SearchRecord | None = optional()
    reference: ReferenceRecord | None = optional()
    approximations: dict[str, MethodRecord]
    sensitivity: list[Sensitivity] | None = optional()
