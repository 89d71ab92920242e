"""What follows from the terms of several models: their ranking, and how firm it is."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from hyperprior.inference.posterior.monte_carlo import Estimate
from hyperprior.inference.record import record
from hyperprior.inference.selection import ranking
from hyperprior.inference.selection.model_terms import WIDTHS, ModelTerms
from hyperprior.models.types import Floats, Ints


@record
class Standing(ModelTerms):
    rank: int
    prior: float
    probability: float
    probability_se: float | None
    probability_known: bool
    description_length: ranking.DescriptionLength


@record
class Pairing(ranking.BayesFactor):
    better: int
    worse: int
    certified: bool


@record
class UnderOtherPrior:
    prior: str
    order: Ints
    probabilities: Floats
    by_laplace: list[bool]


@record
class Standings:
    """`models` keep their order, and are referred to by their index in it."""

    models: list[Standing]
    best: int
    tied_with_best: list[int]
    laplace_best: int
    laplace_agrees: bool | None
    bayes_factors: list[Pairing]
    prior_width: list[UnderOtherPrior]


def rank(models: Sequence[ModelTerms], prior: Floats, log_cell: float, checked: bool) -> Standings:
    values = np.array([model.log_evidence.value for model in models])
    errors = np.nan_to_num([model.log_evidence.se or 0.0 for model in models])
    (p, p_se), odds = ranking.probabilities(values, errors, prior), values + np.log(prior)
    best, *rest = order = np.argsort(-odds, kind="stable").tolist()

    def between(i: int, j: int, logs: Floats) -> Pairing:
        factor = ranking.bayes_factor(logs[i] - logs[j], float(np.hypot(errors[i], errors[j])) if checked else None)
        certified = models[i].log_evidence.certified and models[j].log_evidence.certified
        return Pairing(**vars(factor), better=i, worse=j, certified=certified)

    leaders = [best, *(i for i in rest if between(best, i, odds).tie)]

    def standing(i: int, model: ModelTerms) -> Standing:
        if model.loo and (leading := models[best].loo):
            gaps = model.loo.pointwise - leading.pointwise
            model = replace(model, loo=replace(model.loo, vs_best=Estimate(gaps.sum(), len(gaps) ** 0.5 * gaps.std())))
        return Standing(
            **vars(model),
            rank=order.index(i) + 1,
            prior=prior[i],
            probability=p[i],
            probability_se=p_se[i] if checked else None,
            # An error of over a nat among the leaders is more than the delta method can carry.
            probability_known=not (i in leaders and len(leaders) > 1 and errors[leaders].max() > 1),
            description_length=ranking.description_length(
                prior[i], values[i], model.information_gained.value, log_cell
            ),
        )

    by_laplace = int(np.argmax([model.laplace.value for model in models] + np.log(prior)))
    return Standings(
        models=[standing(i, model) for i, model in enumerate(models)],
        best=best,
        tied_with_best=leaders[1:],
        laplace_best=by_laplace,
        laplace_agrees=by_laplace in leaders if checked else None,
        bayes_factors=[between(i, j, values) for i, j in combinations(np.argsort(-values).tolist(), 2)],
        prior_width=[_under(name, models, values, prior) for name in WIDTHS],
    )


def _under(name: str, models: Sequence[ModelTerms], values: Floats, prior: Floats) -> UnderOtherPrior:
    changes = [model.prior_width[name] for model in models]
    moved = values + np.array([change.value for change in changes])
    return UnderOtherPrior(
        prior=name,
        order=np.argsort(-(moved + np.log(prior)), kind="stable"),
        probabilities=ranking.probabilities(moved, 0 * moved, prior)[0],
        by_laplace=[change.se is None or bool(np.isnan(change.se)) for change in changes],
    )
