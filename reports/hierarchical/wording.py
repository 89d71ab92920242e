"""A PyMC model's summary in plain sentences, shared by the report and the terminal."""

from typing import Any

import numpy as np

from hyperprior.inference.plain import Summary
from hyperprior.reports import wording
from hyperprior.reports.wording import serial, why_unjudged, with_error

METHOD_NAMES = {
    "reference": "Reference (MCMC)",
    "evidence": "Evidence (Laplace)",
    "exact": "Marginal MAP (Wolpert)",
    "averaged": "Averaged",
    "map": "Joint MAP",
    "advi": "ADVI (PyMC)",
    "yours": "Your approximation",
}
_SUBJECTS = {
    "evidence": "The evidence approximation",
    "exact": "Wolpert's MAP, with the hyperparameters integrated out,",
    "averaged": "The Gaussian, averaged over the hyperparameters,",
    "map": "The joint MAP",
    "advi": "ADVI",
    "yours": "Your approximation",
}
QUESTION_NAMES = {
    "hyperparameters": "Hyperparameters",
    "predictions": "Predictions",
    "error_bars": "Error bars",
    "variables": "Your variables",
    "log_evidence": "Log evidence",
}
USES = {
    "hyperparameters": "the hyperparameters",
    "predictions": "predictions",
    "error_bars": "error bars",
    "variables": "the variables that you named",
    "log_evidence": "the log evidence",
}
STEP_NAMES = {"fixing": "Fixing the hyperparameters", "misestimating": "Misestimating them", "gaussian": "The Gaussian"}
_CAUSES = {
    "fixing": "fixing the hyperparameters at all: the data leave them too uncertain for one value to stand for them",
    "misestimating": "the hyperparameters that it picks, which are off their true peak",
    "gaussian": "the Gaussian itself, so better hyperparameters would not help",
}


def _like(question: str) -> str:
    """The net's question that is measured in the same way."""
    return "predictions" if question == "variables" else question


def amount(question: str, measure: Summary, unit: bool = True) -> str:
    return wording.amount(_like(question), measure, unit)


def limit(question: str, measure: Summary) -> str:
    return wording.limit(_like(question), measure)


def understood(summary: Summary) -> list[str]:
    model = summary["model"]
    how = " (worked out from the graph; --hyperparameters names others)" if model["worked_out"] else ""
    observed = ", ".join(f"{name} ({size:,})" for name, size in model["observed"].items())
    return [
        f"Hyperparameters: {', '.join(model['hyperparameters']) or 'none'}{how}",
        f"Latent: {', '.join(model['latent']) or 'none'} ({model['latent_size']:,})",
        f"Observed: {observed or 'only through potentials'}",
    ]


def leading(summary: Summary) -> dict[str, Any]:
    """The method that the job is about: the first."""
    return dict(list(summary["approximations"].items())[:1])


def headline(method: str, summary: Summary) -> str:
    subject, found = _SUBJECTS[method], summary["approximations"][method]
    if "refusal" in found:
        return f"{subject} gives no usable answer here. {found['refusal']}"
    if why := why_unjudged(found, summary):
        return f"{subject} {why}"
    clauses = [
        f"{words} {serial(uses, joint)}"
        for wanted, words, joint in (
            ("agrees", "can be trusted for", "and"),
            ("differs", "should not be trusted for", "or"),
            ("undecided", "is undecided on", "and"),
        )
        if (uses := [USES[question] for question, verdict in found["verdicts"].items() if verdict == wanted])
    ]
    return f"{subject} " + ". It ".join(clauses) + "."


def explanation(question: str, measure: Summary) -> str:
    size, worst, above = amount(question, measure), measure["worst"], (measure["signed"] or 0) > 0
    width = "wide" if above else "narrow"
    sentence = {
        "hyperparameters": f"Its {worst} lies {size} {'above' if above else 'below'} the true posterior mean",
        "predictions": f"Its predictions of {worst} lose {size} a point against the true ones",
        "error_bars": f"Its error bars on the fit to {worst} are off by {size}, mostly too {width}",
        "variables": f"Its marginals of {worst} lose {size} each against the true ones",
        "log_evidence": f"Its log evidence is {size} too {'high' if above else 'low'}",
    }[question]
    unsure = "The draws are not certified, so this is only a guess."
    grounds = unsure if measure["basis"] == "none" else wording.grounds(_like(question), measure)
    return f"{sentence}; the limit is {limit(question, measure)}. {grounds}"


def advice(method: str, summary: Summary) -> list[str]:
    methods, sentences = summary["approximations"], []
    unexplained: dict[str, list[str]] = {}
    steps = methods[method].get("budget", {})
    for question, verdict in methods[method].get("verdicts", {}).items():
        if verdict != "differs" or method == "yours":
            continue
        sound = [name for name, found in methods.items() if found["verdicts"].get(question) == "agrees"]
        remedy = f"“{METHOD_NAMES[sound[0]]}” agrees with the truth" if sound else "use the reference"
        if steps and all(step and question in step for step in steps.values()):
            cause = _CAUSES[max(steps, key=lambda name: steps[name][question]["value"])]
            sentences.append(f"For {USES[question]}, the largest error comes from {cause}; {remedy}.")
        else:
            unexplained.setdefault(remedy, []).append(USES[question])
    return sentences + [f"For {serial(uses, 'and')}, {remedy}." for remedy, uses in unexplained.items()]


def values(named: dict[str, Any]) -> str:
    def brief(value: Any) -> str:
        flat = np.ravel(np.array(value, float))
        return wording.numbers(flat[:6]) + (", …" if len(flat) > 6 else "")

    return "; ".join(f"{name} = {brief(value)}" for name, value in named.items())


def cautions(summary: Summary) -> list[str]:
    reference, notes = summary.get("reference", {}), []
    heavy = [mode["mass"] for mode in reference.get("modes", []) if mode["mass"]["value"] >= 0.01]
    if len(heavy) > 1 and reference["certified"]:
        notes.append(f"The posterior has {len(heavy)} modes, with masses {', '.join(with_error(**m) for m in heavy)}.")
    return notes + [
        f"With the prior of {line['precision']} {line['hyperprior']}, {wording.turned(line['changed'])}."
        for line in summary.get("sensitivity", [])
        if line["changed"]
    ]


def value_table(summary: Summary) -> list[list[str]]:
    """Each method's unconstrained hyperparameters and log evidence, under a header row."""
    columns: dict[str, dict[str, str]] = {}
    if reference := summary.get("reference"):
        columns["reference"] = {
            name: f"{with_error(own['mean'], own['se'])} (sd {own['sd']:.2g})"
            for name, own in reference["hyperparameters"].items()
        }
        if truth := reference.get("log_evidence"):
            doubt = "" if truth["certified"] else " (not certified)"
            columns["reference"]["log evidence"] = with_error(truth["value"], truth["se"]) + doubt
    for method, found in summary["approximations"].items():
        if "refusal" not in found:
            columns[method] = {name: f"{value:.4g}" for name, value in found["unconstrained"].items()}
            columns[method] |= (
                {"log evidence": f"{found['log_evidence']['value']:.2f}"} if "log_evidence" in found else {}
            )
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [[label, *(cells.get(label, "") for cells in columns.values())] for label in labels]
    return [["", *(METHOD_NAMES[method] for method in columns)], *rows]


def questions(summary: Summary) -> list[str]:
    asked = {question for found in summary["approximations"].values() for question in found.get("verdicts", ())}
    return [question for question in QUESTION_NAMES if question in asked]


def question_names(asked: list[str]) -> list[str]:
    return [QUESTION_NAMES[question] for question in asked]


def conclusions(summary: Summary) -> list[str]:
    """Of a comparison."""
    models, closest = summary["models"], summary["bayes_factors"][0]
    best, second = models[summary["best"]], models[closest["worse"]]
    sentences = [
        f"Model {best['name']} ranks first. Its log Bayes factor over model {second['name']} is "
        f"{with_error(closest['log_value'], closest['se'])} nats: {closest['kass_raftery']} (Kass and Raftery)."
    ]
    if not summary["checked"]:
        return [*sentences, "These are Laplace's evidences, unchecked."]
    if unsure := [str(number) for number, model in enumerate(models, 1) if not model["log_evidence"]["certified"]]:
        sentences.append(
            f"The evidence of model {serial(unsure, 'and')} is not certified, so the ranking may be wrong."
        )
    if summary["laplace_best"] is not None:
        same = summary["laplace_best"] == summary["best"]
        sentences.append(
            f"Laplace's evidence would choose {'the same' if same else models[summary['laplace_best']]['name']}."
        )
    return sentences


def ranking_table(summary: Summary) -> list[list[str]]:
    rows = [
        [
            model["name"],
            with_error(model["log_evidence"]["value"], model["log_evidence"]["se"]) if summary["checked"] else "",
            "none" if model["laplace"]["value"] is None else f"{model['laplace']['value']:.2f}",
            with_error(model["probability"], model["probability_se"]),
        ]
        for model in sorted(summary["models"], key=lambda model: model["rank"])
    ]
    return [["Model", "True log evidence", "Laplace's", "Probability"], *rows]
