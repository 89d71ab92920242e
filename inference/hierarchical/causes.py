"""Why a hierarchical model's evidence approximation fails: the error budget, Wolpert's conditions, sensitivity."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy
from scipy.special import softmax

from hyperprior.inference.diagnosis.conditions import BOX_WIDTHS, Bound, bound_of, distance_of
from hyperprior.inference.diagnosis.error_budget import STEPS, Step
from hyperprior.inference.diagnosis.sensitivity import Sensitivity, largest_shift, reweighting, turned
from hyperprior.inference.hierarchical.integrals import Quadrature
from hyperprior.inference.hierarchical.methods import at_fixed
from hyperprior.inference.hierarchical.nested import Marginal
from hyperprior.inference.hierarchical.outcomes import HierarchyJudge
from hyperprior.inference.hierarchical.reading import outcomes
from hyperprior.inference.hierarchical.records import Conditions, Sharpness
from hyperprior.inference.hierarchical.seam import NO_PROBES, points_of
from hyperprior.inference.hierarchical.search import MOST_DENSE, Peak, climb, lower_root
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import Estimate, batch_means, jackknife, posterior_mean
from hyperprior.inference.sampling.chains import Chains
from hyperprior.inference.sampling.convergence import ROUGH_RHAT, assess
from hyperprior.inference.workers import Workers
from hyperprior.models.pymc.hierarchy import NO_STIFFNESS, FramedDensity, Hierarchy
from hyperprior.models.pymc.roles import transform_name
from hyperprior.models.pymc.translation import Translation
from hyperprior.models.types import Floats

_FIXED_CHAINS, _FIXED_DRAWS = 8, 500
_FEWEST_DRAWS, _MOST_DRAWS, _CONDITIONS_WORK = 400, 1200, 6e10  # At which the hyperparameters are integrated out.
_POINTS_A_BOX = 32
_FACTOR, _MOST_VARIED = 2.0, 4


def true_peak(draws: Draws) -> Floats:
    """The mode of a kernel density of the draws of h. Among many hyperparameters that is near their median."""
    h = np.concatenate(draws.precisions)
    density = scipy.stats.gaussian_kde(h.T)
    precision, point = np.linalg.inv(density.covariance), np.median(h, axis=0)
    if h.shape[1] <= 4:
        few = h[:: 1 + len(h) // 200]
        point = few[density(few.T).argmax()]
        for _ in range(100):  # Mean shift.
            point = softmax(-0.5 * (((h - point) @ precision) * (h - point)).sum(1)) @ h
    return point


@dataclass(frozen=True)
class Inquiry:
    """Certified draws, and the evidence approximation that is set against them."""

    model: Translation
    draws: Draws
    judge: HierarchyJudge
    peak: Peak
    workers: Workers

    def _judge_of(self, reference: Any) -> HierarchyJudge:
        return HierarchyJudge(reference, True, self.workers, self.judge.tolerances)

    def _at_fixed(self, h: Floats, name: str) -> Any:
        """The outcomes of p(w | h, D), by chains from the draws whose h is nearest. None if they do not mix."""
        function, workers = self.model.function, self.workers
        w, drawn = (np.concatenate(values) for values in (self.draws.w, self.draws.precisions))
        near = w[np.argsort((((drawn - h) / drawn.std(0)) ** 2).sum(1))[:400]]
        fit = Marginal(function, near[0]).given(h) if function.size <= MOST_DENSE else None
        root = lower_root(fit.root) if fit else near.std(0) + 1e-9 * w.std(0)
        problem: Any = Hierarchy(FramedDensity(function, np.concatenate([near[0], h]), root))
        starts = [
            (NO_STIFFNESS, problem.density.position(own, h, NO_STIFFNESS))
            for own in near[:: len(near) // _FIXED_CHAINS][:_FIXED_CHAINS]
        ]
        rng = workers.rng(name)
        own = replace(workers, seed=int(rng.integers(2**62)), progress=lambda _, done: workers.progress(name, done))
        chains = Chains(problem, starts, own)
        chains.extend(_FIXED_DRAWS)
        fixed = chains.draws(_FIXED_DRAWS)
        if assess(fixed, NO_PROBES).r_hat >= ROUGH_RHAT:
            return None
        return outcomes(self.model, points_of(fixed), rng)

    def error_budget(self, best: Floats, approximation: Any) -> dict[str, Step]:
        """The truth → h fixed at its true peak, `best` → h fixed at the evidence's → the Gaussian."""
        at_best = self._at_fixed(best, "Error budget: sampling at the true peak")
        at_own = self._at_fixed(self.peak.start.h, "Error budget: sampling at the evidence's peak")

        def step(before: HierarchyJudge | None, after: Any) -> Step:
            if before is None or after is None:
                return None
            return {q: Estimate(m.value, m.se) for q, m in before.measure(after).items() if q != "hyperparameters"}

        judges = self.judge, at_best and self._judge_of(at_best), at_own and self._judge_of(at_own)
        return dict(zip(STEPS, map(step, judges, (at_best, at_own, approximation)), strict=True))

    def conditions(self) -> Conditions | None:
        """As for a net, with p(h | w, D) by quadrature. None if that is too dear, or has no smooth peak."""
        function, chosen, everyone = self.model.function, self.peak.start.h, self.draws.precisions
        if not (at_map := Quadrature.at(function, self.peak.start.w, chosen)):
            return None
        if (affordable := _CONDITIONS_WORK / (function.work * len(at_map.nodes))) < _FEWEST_DRAWS / 10:
            return None
        few = self.draws.thinned(1 + int(np.clip(affordable, _FEWEST_DRAWS, _MOST_DRAWS)) // len(everyone))
        w, h = np.concatenate(few.w), np.concatenate(few.precisions)
        log_marginals, modes = np.empty(len(w)), np.empty(h.shape)
        for n in range(len(w)):
            self.workers.progress("Measuring Wolpert's conditions", n / len(w))
            if not (rule := Quadrature.at(function, w[n], h[n], at_map.peak.root)):
                return None
            log_marginals[n], modes[n] = rule.integrate(w[n])[0], rule.peak.point

        def ratio(at: Floats) -> Floats:
            heights = function(np.hstack([w, np.tile(at, (len(w), 1))]))[0]
            logs = np.where(np.isfinite(heights), heights - log_marginals, -1e300)
            return (softmax(logs) * len(w)).reshape(few.w.shape[:2])

        r, sd = ratio(chosen), everyone.std((0, 1))

        def bound(half_width: float) -> Bound:
            inside = (np.abs(everyone - chosen) <= half_width * sd).all(-1)
            points = everyone[inside][:: 1 + inside.sum() // _POINTS_A_BOX]
            gaps = [0.5 * float(np.abs(ratio(point) - r).mean()) for point in points]
            return bound_of(half_width, posterior_mean((~inside).astype(float)), gaps)

        rms, error = jackknife(np.sqrt, batch_means((((modes - chosen) / sd) ** 2)[None]))
        offset, z = (chosen - everyone.mean((0, 1))) / sd, (at_map.peak.point - chosen) / sd
        return Conditions(
            distance=distance_of(r),
            theorem_2=min(map(bound, BOX_WIDTHS), key=lambda found: found.bound.value),
            peaks=[
                Sharpness(name=name, sd=sd[j], offset=offset[j], z_at_map=z[j], z_over_draws=Estimate(rms[j], error[j]))
                for j, name in enumerate(function.hyper_names)
            ],
        )

    def sensitivity(self, reference: Any, verdicts: Mapping[str, str]) -> list[Sensitivity]:
        """Each hyperprior stretched and shrunk: a positive variable's about 0, and a real one's about its centre."""
        self.workers.progress("Trying other hyperpriors", None)
        model = self.model
        varied = [each for each in model.top_level if transform_name(model.model, each) in (None, "log")]
        varied.sort(key=lambda each: transform_name(model.model, each) is None)
        return [
            self._under(each.name, label, self._stretched(each, factor), reference, verdicts)
            for each in varied[:_MOST_VARIED]
            for label, factor in (("twice as wide", _FACTOR), ("half as wide", 1 / _FACTOR))
        ]

    def _stretched(self, variable: Any, factor: float) -> Callable[[Floats], Floats]:
        """log p_other(h)/p(h), for lines of h."""
        model, place = self.model, self.model.places[variable.name]
        positive, centre = transform_name(model.model, variable) == "log", model.prior_centre[place]

        def log_ratio(h: Floats) -> Floats:
            points = np.hstack([np.tile(self.peak.start.w, (len(h), 1)), h])
            moved = points.copy()
            moved[:, place] = (
                points[:, place] - np.log(factor) if positive else centre + (points[:, place] - centre) / factor
            )
            before, after = (model.values(each).log_hyperpriors[variable.name] for each in (points, moved))
            return after - before - (0 if positive else len(centre) * np.log(factor))

        return log_ratio

    def _under(
        self, name: str, label: str, log_ratio: Callable[[Floats], Floats], reference: Any, verdicts: Mapping[str, str]
    ) -> Sensitivity:
        h, function = self.draws.precisions, self.model.function
        found = reweighting(log_ratio(np.concatenate(h)).reshape(h.shape[:2]))
        result = Sensitivity(name, label, found.pareto_k, found.unknown, found.log_evidence_change)
        if found.unknown:
            return result
        shift, shifted = largest_shift(h, h, found.weights, h.std((0, 1)), function.hyper_names)
        steps = 1e-4 * np.diag(h.std((0, 1)))

        def tilt(points: Floats) -> tuple[Floats, Floats]:
            around = points[:, None] + np.vstack([0 * steps[0], steps, -steps])
            values = log_ratio(np.concatenate(around)).reshape(around.shape[:2])
            return values[:, 0], np.subtract(*np.split(values[:, 1:], 2, axis=1)) / (2 * steps.diagonal())

        changed, rng = {}, self.workers.rng(f"sensitivity {name} {label}")
        if (peak := climb(function, self.peak.start, self.peak, tilt=tilt)) and peak.latent:
            where = self.draws.chosen(found.weights, rng)
            judge = self._judge_of(reference.each(lambda values: values[where]))
            again = judge.verdicts(outcomes(self.model, at_fixed(peak.latent, peak.start.h, rng).points, rng))[0]
            changed = turned({"evidence": verdicts}, {"evidence": again})
        return replace(result, shift=shift, shifted=shifted, changed=changed)
