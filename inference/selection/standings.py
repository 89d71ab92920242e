"""What follows from the terms of several models: their ranking, and how firm it is."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from hyperprior.inference.selection.model_terms import WIDTHS
from hyperprior.inference.selection.ranking import bayes_factor, description_length, probabilities
from hyperprior.models.types import Floats


def rank(models: Sequence[dict[str, Any]], prior: Floats, log_cell: float, checked: bool) -> dict[str, Any]:
    """`models` keep their order, and are referred to by their index in it."""
    values = np.array([model["log_evidence"]["value"] for model in models])
    errors = np.array([model["log_evidence"]["se"] or 0.0 for model in models])
    p, p_se = probabilities(values, errors, prior)
    order = np.argsort(-(values + np.log(prior)), kind="stable").tolist()
    best = order[0]

    def between(i: int, j: int, gap: float) -> dict[str, Any]:
        factor = bayes_factor(gap, float(np.hypot(errors[i], errors[j])) if checked else None)
        certified = models[i]["log_evidence"]["certified"] and models[j]["log_evidence"]["certified"]
        return {"better": i, "worse": j, **vars(factor), "certified": certified}

    odds = values + np.log(prior)
    tied = [i for i in order[1:] if between(best, i, odds[best] - odds[i])["tie"]]
    leaders, ranked = [best, *tied], []
    for i, model in enumerate(models):
        bits = description_length(prior[i], values[i], model["information_gained"]["value"], log_cell)
        own = {"rank": order.index(i) + 1, "prior": prior[i], "probability": p[i], "description_length": bits}
        # An error of over a nat among the leaders is more than the delta method can carry.
        own["probability_known"] = not (i in leaders and len(leaders) > 1 and errors[leaders].max() > 1)
        ranked.append(model | own | {"probability_se": p_se[i] if checked else None})
        if checked:
            gaps = np.subtract(model["loo"]["pointwise"], models[best]["loo"]["pointwise"])
            ranked[i]["loo"] = model["loo"] | {"vs_best": {"value": gaps.sum(), "se": np.sqrt(len(gaps)) * gaps.std()}}

    by_laplace = int(np.argmax([model["laplace"]["value"] for model in models] + np.log(prior)))
    return {
        "models": ranked,
        "best": best,
        "tied_with_best": tied,
        "laplace_best": by_laplace,
        "laplace_agrees": by_laplace in leaders if checked else None,
        "bayes_factors": [
            between(i, j, values[i] - values[j]) for i, j in combinations(np.argsort(-values).tolist(), 2)
        ],
        "prior_width": [_under(name, models, values, prior) for name in WIDTHS],
    }


def _under(name: str, models: Sequence[dict[str, Any]], values: Floats, prior: Floats) -> dict[str, Any]:
    changes = [model["prior_width"][name] for model in models]
    moved = values + np.array([change["value"] for change in changes])
    return {
        "prior": name,
        "order": np.argsort(-(moved + np.log(prior)), kind="stable"),
        "probabilities": probabilities(moved, 0 * moved, prior)[0],
        "by_laplace": [change["se"] is None for change in changes],
    }
