"""Whether chains have converged, judged only on what relabelling hidden units cannot change."""

from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np

from hyperprior.inference.approximations.exact import Implied, check_closed_form
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.inference.sampling.modes import masses
from hyperprior.models.problem import Problem
from hyperprior.models.types import Floats

MAX_RHAT = 1.01
ROUGH_RHAT = 1.1  # For the short runs that explain or compare, and decide no verdict.
MIN_ESS = 400
FEWEST_DRAWS = 200  # Uncertified chains that are shorter cannot even be trusted to show their own region.
MAX_MASS_ERROR = 0.02
MAX_DIVERGENT_SHARE = 0.002
_PROBE_VALUES_AMONG, _PROBE_VALUES_OUTSIDE = 32, 8
_LIGHT, _SUSPECTS = 0.04, 6
_SLIVER = 1e-3  # A region with less of the mass cannot move any diagnostic.


@dataclass(frozen=True)
class Convergence:
    """The worst value of each diagnostic, and why the draws cannot be certified, if they cannot."""

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    shortfall: float  # How many times as many draws the diagnostics ask for.
    divergences_matter: bool
    exact: bool  # Nothing suggests that the chains' stationary distribution is wrong.
    chains_differ: bool  # In the function that they fit.
    reasons: list[str]

    @property
    def certified(self) -> bool:
        return not self.reasons

    def with_reason(self, *reasons: str) -> "Convergence":
        return replace(self, reasons=[*self.reasons, *reasons])


@singledispatch
def hyperparameters(problem: Problem, draws: Draws) -> dict[str, Floats]:
    """Each that is free, on the scale on which it is judged."""
    return {f"log {problem.precision_names[j]}": np.log(draws.precisions[..., j]) for j in problem.free}


@singledispatch
def fits_of(problem: Problem, draws: Draws) -> Floats:
    """What chains must agree on to be in one mode: (chain, draw, row, target)."""
    return draws.f(problem.x[:: 1 + len(problem.x) // 200])


@singledispatch
def implied(problem: Problem, draws: Draws) -> list[Implied]:
    return check_closed_form(draws)


def invariants(draws: Draws, probes: Probes) -> dict[str, Floats]:
    return checked_quantities(draws.problem, draws, probes)


@singledispatch
def checked_quantities(problem: Problem, draws: Draws, probes: Probes) -> dict[str, Floats]:
    """log α, log β, W, χ² and f at some probes, each (chain, draw)."""
    outputs, found = problem.network.outputs, {}
    for j, name in enumerate(problem.precision_names):
        found[f"log {name}"] = np.log(draws.precisions[..., j])
        found[name.replace("α", "W", 1) if j < problem.n_groups else name.replace("β", "χ²", 1)] = draws.squares[..., j]
    if not problem.density.collapsed:
        found["log likelihood"] = problem.log_likelihood(draws.w, draws.beta).sum(-1)
    for place, x, values in (
        ("among", probes.among, _PROBE_VALUES_AMONG),
        ("outside", probes.outside, _PROBE_VALUES_OUTSIDE),
    ):
        f = draws.outputs(x[: max(4, values // len(outputs))])
        for row, output in np.ndindex(f.shape[2:]):
            found[f"f[{outputs[output]}] at probe {row + 1} {place} the data"] = f[:, :, row, output]
    return {name: values for name, values in found.items() if values.min() != values.max()}


def assess(draws: Draws, probes: Probes, regions: list[tuple[float, Draws]] | None = None) -> Convergence:
    """Pooling makes any draws look converged, so draws that were pooled are judged by their weighted `regions`.

    Then R-hat is Σ weight × R-hat, and the ESS is that of the weighted mean: 1/Σ weight²/ESS.
    """
    regions = [(share, own) for share, own in regions or [(1.0, draws)] if share > _SLIVER]
    shares, quantities = np.array([share for share, _ in regions]), [invariants(own, probes) for _, own in regions]
    names = [name for name in quantities[0] if all(name in own for own in quantities)]
    values = [np.array([own[name] for name in names]) for own in quantities]
    each = np.array(
        [(_worst_diagnostics if share < _LIGHT else _diagnostics)(v) for share, v in zip(shares, values, strict=True)]
    )
    r_hat = 1 + shares @ (each[:, 0] - 1)
    ess = dict(zip(("bulk", "tail"), 1 / np.tensordot(shares**2, 1 / np.maximum(each[:, 1:], 1e-9), 1), strict=True))
    reasons, apart = [], 0.0
    if r_hat.max() > MAX_RHAT:
        reasons.append(f"R-hat is {r_hat.max():.3f} for {names[r_hat.argmax()]}; it must be at most {MAX_RHAT}.")
        if (apart := chains_apart([regions[0][1]])) > 1:
            reasons.append(
                f"The chains fit different functions: their mean fits are up to {apart:.1f} posterior sds "
                "apart, and they do not move between them often enough to weigh them."
            )
    reasons += [
        f"The {kind} ESS is {sizes.min():.0f} for {names[sizes.argmin()]}; it must be at least {MIN_ESS}."
        for kind, sizes in ess.items()
        if sizes.min() < MIN_ESS
    ]
    error = max(mass.se for mass in masses(draws.statistics["mode"])) if "mode" in draws.statistics else 0.0
    if error > MAX_MASS_ERROR:
        reasons.append(f"The mass of a mode has a standard error of {error:.3f}; it must be at most {MAX_MASS_ERROR}.")
    divergent = _divergence_complaint(regions)
    # The check of the closed form leans on errors from batches, which mean little until the chains have mixed.
    mismatches = [
        f"The draws of {line.name} are {abs(line.z):.1f} standard errors from what the closed form implies."
        for line in ([] if reasons else implied(draws.problem, draws))
        if not line.agrees
    ]
    least_ess = min(sizes.min() for sizes in ess.values())
    return Convergence(
        float(r_hat.max()),
        float(ess["bulk"].min()),
        float(ess["tail"].min()),
        sum(int(own.statistics["divergences"].sum()) for _, own in regions),
        shortfall=max((r_hat.max() - 1) / (MAX_RHAT - 1), MIN_ESS / least_ess, (error / MAX_MASS_ERROR) ** 2),
        divergences_matter=bool(divergent),
        exact=not (divergent or mismatches),
        chains_differ=apart > 1,
        reasons=reasons + divergent + mismatches,
    )


def _diagnostics(values: Floats) -> list[Floats]:
    """R-hat, and the bulk and tail ESS, of each of (quantity, chain, draw)."""
    return [
        np.nan_to_num(arviz().rhat(values), nan=np.inf, posinf=np.inf),
        np.nan_to_num(arviz().ess(values, method="bulk")),
        np.nan_to_num(arviz().ess(values, method="tail", prob=(0.05, 0.95))),
    ]


def _worst_diagnostics(values: Floats) -> list[Floats]:
    """For a light region: the worst of the quantities whose half-chains differ most stands for them all."""
    halves = np.concatenate([half.mean(2) for half in np.array_split(values, 2, axis=2)], axis=1)
    r_hat, bulk, tail = _diagnostics(values[np.argsort(halves.var(1) / values.var((1, 2)))[-_SUSPECTS:]])
    return [np.full(len(values), worst) for worst in (r_hat.max(), bulk.min(), tail.min())]


def chains_apart(regions: list[Draws]) -> float:
    """The largest RMS gap between two chains' mean fits, in within-chain sds."""
    f = [chain for draws in regions for chain in fits_of(draws.problem, draws.thinned(500))]
    means = np.array([chain.mean(0) for chain in f])
    variance = np.maximum(np.mean([chain.var(0) for chain in f], axis=0), 1e-300)
    return float(np.sqrt(((means[:, None] - means) ** 2 / variance).mean((2, 3)).max()))


def _divergence_complaint(regions: list[tuple[float, Draws]]) -> list[str]:
    """Scattered, rare divergences are harmless. Frequent ones, or ones at the mouth of a funnel, are not."""
    rate = sum(
        share * own.statistics["divergences"].sum() / own.statistics["transitions"].sum() for share, own in regions
    )
    if rate > MAX_DIVERGENT_SHARE:
        return [f"{rate:.2%} of the transitions diverged; at most {MAX_DIVERGENT_SHARE:.1%} may."]
    for draws in [own for share, own in regions if share >= _LIGHT]:
        if draws.divergent is None or (total := len(draws.divergent)) < 5:
            continue
        for j in draws.problem.free:
            low, high = np.quantile(draws.precisions[..., j], [0.02, 0.98])
            if max((draws.divergent[:, j] <= low).sum(), (draws.divergent[:, j] >= high).sum()) > total / 2:
                name = draws.problem.precision_names[j]
                return [f"Most of the {total} divergences lie in one tail of {name}, so that tail may be cut short."]
    return []
