"""A comparison in sentences, shared by its report and the terminal."""

from typing import Any

from hyperprior.inference.plain import Summary
from hyperprior.reports import criticism
from hyperprior.reports.wording import with_error


def conclusions(summary: Summary) -> list[str]:
    models = summary["models"]
    best = models[summary["best"]]
    if not summary["checked"]:
        return [
            f"By Laplace's approximation the best model is {best['name']}.",
            "This ranking is unchecked: Laplace can be off by many nats. Run without --fast for the true evidence.",
        ]
    sentences = [f"The most probable model is {best['name']}, with probability {probability(best)}."]
    if tied := summary["tied_with_best"]:
        names = "; ".join(models[i]["name"] for i in (summary["best"], *tied))
        sentences = [f"The lead is a tie, within Monte Carlo error, between {names}."]
    if criticism.failed(best):
        sound = [model for model in models if model.get("model_check") and not criticism.failed(model)]
        sentences += [
            f"But {best['name']} fails the model check{'' if sound else ', and no other passes'}.",
            *map(criticism.told, best["model_check"]["findings"]),
        ]
    choice = models[summary["laplace_best"]]["name"]
    sentences.append(
        "Laplace's approximation would have chosen the same."
        if summary["laplace_agrees"]
        else f"Laplace's approximation would have chosen {choice} instead."
    )
    if doubtful := [model["name"] for model in models if not model["log_evidence"]["certified"]]:
        sentences.append(
            f"The evidence of {'; '.join(doubtful)} is not certified, so all the probabilities may be wrong."
        )
    for line in summary["prior_width"]:
        if line["order"][0] not in (summary["best"], *tied):
            sentences.append(f"With {line['prior']}, {models[line['order'][0]]['name']} would lead.")
    return sentences


def probability(model: dict[str, Any]) -> str:
    value, se = model["probability"], model["probability_se"]
    if not model["probability_known"]:
        return "unknown"
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else with_error(value, se)


def table(summary: Summary) -> list[list[str]]:
    """The ranking, under a header row."""
    header = ["Model", "Log evidence", "Probability", "Laplace", "Leave-one-out", "Model check"]
    rows = []
    for model in sorted(summary["models"], key=lambda model: model["rank"]):
        evidence, loo = model["log_evidence"], model.get("loo")
        if not loo:
            rows.append([model["name"], f"{evidence['value']:.2f}", probability(model)])
            continue
        true = with_error(evidence["value"], evidence["se"]) + ("" if evidence["certified"] else " (not certified)")
        sound = model["reference_certified"] and not loo.get("unmixed_refits")
        score = with_error(loo["value"], loo["se"]) + ("" if sound else " (not certified)")
        check = criticism.in_brief(model.get("model_check"))
        rows.append([model["name"], true, probability(model), f"{model['laplace']['value']:.1f}", score, check])
    return [header if summary["checked"] else ["Model", "Laplace log evidence (unchecked)", "Probability"], *rows]
