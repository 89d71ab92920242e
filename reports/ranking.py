"""A comparison in sentences, shared by its report and the terminal."""

from typing import Any

from hyperprior.inference.plain import Summary
from hyperprior.reports import criticism
from hyperprior.reports.wording import with_error

_LEADS = {  # By Kass and Raftery's grade.
    "barely worth mentioning": "but its lead is barely worth mentioning",
    "positive": "with a modest lead",
    "strong": "with a strong lead",
    "very strong": "with a very strong lead",
}


def conclusions(summary: Summary) -> list[str]:
    models = summary["models"]
    best = models[summary["best"]]
    sentences = _lead(summary)
    if not summary["checked"]:
        unchecked = "This ranking is unchecked: Laplace can be off by many nats."
        return [*sentences, f"{unchecked} Run without --fast for the true evidence."]
    if criticism.failed(best):
        sound = [model for model in models if model.get("model_check") and not criticism.failed(model)]
        sentences += [
            f"But the {best['name']} fails the model check{'' if sound else ', and no other passes'}.",
            *map(criticism.told, best["model_check"]["findings"]),
        ]
    choice = models[summary["laplace_best"]]["name"]
    sentences.append(
        "Laplace's approximation would have chosen the same."
        if summary["laplace_agrees"]
        else f"Laplace's approximation would have chosen the {choice} instead."
    )
    if doubtful := [model["name"] for model in models if not model["log_evidence"]["certified"]]:
        sentences.append(
            f"The evidence of the {'; the '.join(doubtful)} is not certified, so all the probabilities may be wrong."
        )
    for line in summary["prior_width"]:
        if line["order"][0] not in (summary["best"], *summary["tied_with_best"]):
            sentences.append(f"With {line['prior']}, the {models[line['order'][0]]['name']} would lead.")
    return sentences


def _lead(summary: Summary) -> list[str]:
    """The headline, with how strong the lead is; then its size."""
    models, best = summary["models"], summary["best"]
    by = "The" if summary["checked"] else "By Laplace's approximation, the"
    if tied := summary["tied_with_best"]:
        names = "; the ".join(models[i]["name"] for i in (best, *tied))
        return [f"{by} lead is a tie{', within Monte Carlo error,' * summary['checked']} between the {names}."]
    second = min((i for i in range(len(models)) if i != best), key=lambda i: models[i]["rank"])
    factor = next(each for each in summary["bayes_factors"] if {each["better"], each["worse"]} == {best, second})
    opening = f"{by} most probable model is the {models[best]['name']}"
    chance, rival = f"Its probability is {probability(models[best])}.", models[second]["name"]
    if factor["better"] != best or factor["tie"]:
        return [f"{opening}, but only by your prior odds.", f"The data do not favour it over the {rival}. {chance}"]
    lead = with_error(factor["log_value"], factor["se"], 1)
    doubt = ", which is not certified" * (summary["checked"] and not factor["certified"])
    return [
        f"{opening}, {_LEADS[factor['kass_raftery']]}{doubt}.",
        f"Its log evidence is {lead} nats above that of the {rival}. {chance}",
    ]


def probability(model: dict[str, Any]) -> str:
    value, se = model["probability"], model["probability_se"]
    if not model["probability_known"]:
        return "unknown"
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else with_error(value, se, 1)


def table(summary: Summary) -> list[list[str]]:
    """The ranking, under a header row."""
    header = ["Model", "Log evidence", "Probability", "Laplace", "Leave-one-out", "Model check"]
    rows = []
    for model in sorted(summary["models"], key=lambda model: model["rank"]):
        evidence, loo = model["log_evidence"], model.get("loo")
        if not loo:
            rows.append([model["name"], f"{evidence['value']:.2f}", probability(model)])
            continue
        true = with_error(evidence["value"], evidence["se"], 1) + ("" if evidence["certified"] else " (not certified)")
        sound = model["reference_certified"] and not loo.get("unmixed_refits")
        score = with_error(loo["value"], loo["se"]) + ("" if sound else " (not certified)")
        check = criticism.in_brief(model.get("model_check"))
        rows.append([model["name"], true, probability(model), f"{model['laplace']['value']:.2f}", score, check])
    return [header if summary["checked"] else ["Model", "Laplace log evidence (unchecked)", "Probability"], *rows]
