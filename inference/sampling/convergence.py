"""Whether chains have converged, judged only on what relabelling hidden units cannot change."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.probes import Probes
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.inference.sampling.modes import masses
from hyperprior.models.types import Floats, Ints

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_MASS_ERROR = 0.02
MAX_DIVERGENT_SHARE = 0.002
_PROBE_VALUES_AMONG, _PROBE_VALUES_OUTSIDE = 32, 8


@dataclass(frozen=True)
class Convergence:
    """The worst value of each diagnostic, and why the draws cannot be certified, if they cannot."""

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    divergences_matter: bool
    chains_differ: bool  # In the function that they fit.
    reasons: list[str]

    @property
    def certified(self) -> bool:
        return not self.reasons


def invariants(draws: Draws, probes: Probes) -> dict[str, Floats]:
    """log α, log β, W, χ² and f at some probes, each (chain, draw)."""
    problem, targets = draws.problem, draws.problem.network.targets
    found = {}
    for j, name in enumerate(problem.precision_names):
        found[f"log {name}"] = np.log(draws.precisions[..., j])
        found[name.replace("α", "W", 1) if j < problem.n_groups else name.replace("β", "χ²", 1)] = draws.squares[..., j]
    for place, x, values in (
        ("among", probes.among, _PROBE_VALUES_AMONG),
        ("outside", probes.outside, _PROBE_VALUES_OUTSIDE),
    ):
        f = draws.f(x[: max(4, values // len(targets))])
        for row, target in np.ndindex(f.shape[2:]):
            found[f"f[{targets[target]}] at probe {row + 1} {place} the data"] = f[:, :, row, target]
    return {name: values for name, values in found.items() if values.min() != values.max()}


def assess(draws: Draws, probes: Probes, modes: Ints | None = None) -> Convergence:
    """With each draw's mode given, the error of every mode's mass must be small too."""
    quantities = invariants(draws, probes)
    names, values = list(quantities), np.array(list(quantities.values()))
    r_hat = np.nan_to_num(arviz().rhat(values), nan=np.inf)
    ess = {
        "bulk": np.nan_to_num(arviz().ess(values, method="bulk")),
        "tail": np.nan_to_num(arviz().ess(values, method="tail", prob=(0.05, 0.95))),
    }
    reasons, apart = [], 0.0
    if r_hat.max() > MAX_RHAT:
        reasons.append(f"R-hat is {r_hat.max():.3f} for {names[r_hat.argmax()]}; it must be at most {MAX_RHAT}.")
        if (apart := _chains_apart(draws)) > 1:
            reasons.append(
                f"The chains fit different functions: their mean fits are up to {apart:.1f} posterior sds "
                "apart, and they do not move between them often enough to weigh them."
            )
    reasons += [
        f"The {kind} ESS is {sizes.min():.0f} for {names[sizes.argmin()]}; it must be at least {MIN_ESS}."
        for kind, sizes in ess.items()
        if sizes.min() < MIN_ESS
    ]
    if modes is not None and (error := max(mass.se for mass in masses(modes))) > MAX_MASS_ERROR:
        reasons.append(f"The mass of a mode has a standard error of {error:.3f}; it must be at most {MAX_MASS_ERROR}.")
    complaint = _divergence_complaint(draws)
    return Convergence(
        float(r_hat.max()),
        float(ess["bulk"].min()),
        float(ess["tail"].min()),
        int(draws.statistics["divergences"].sum()),
        divergences_matter=bool(complaint),
        chains_differ=apart > 1,
        reasons=reasons + complaint,
    )


def _chains_apart(draws: Draws) -> float:
    """The largest RMS gap between two chains' mean fits, in within-chain sds."""
    f = draws.f(draws.problem.x[:: 1 + len(draws.problem.x) // 200])
    means, variance = f.mean(1), np.maximum(f.var(1).mean(0), 1e-300)
    return float(np.sqrt(((means[:, None] - means) ** 2 / variance).mean((2, 3)).max()))


def _divergence_complaint(draws: Draws) -> list[str]:
    """Scattered, rare divergences are harmless. Frequent ones, or ones at the mouth of a funnel, are not."""
    counts = draws.statistics["divergences"]
    total, transitions = counts.sum(), draws.statistics["transitions"].sum()
    if total > MAX_DIVERGENT_SHARE * transitions:
        return [f"{total} of {transitions} transitions diverged; at most {MAX_DIVERGENT_SHARE:.1%} may."]
    for j in draws.problem.free if total >= 5 else ():
        h = draws.precisions[..., j]
        low, high = np.quantile(h, [0.02, 0.98])
        if max(counts[h <= low].sum(), counts[h >= high].sum()) > total / 2:
            name = draws.problem.precision_names[j]
            return [f"Most of the {total} divergences lie in one tail of {name}, so that tail may be cut short."]
    return []
