"""The tables of a run or a comparison, as frames of numbers."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from hyperprior.inference.effects.coefficients import coefficients
from hyperprior.inference.plain import Summary, plain
from hyperprior.inference.run import Run
from hyperprior.reports.paper.effects import Effects

_WORDS = {"basis", "worst", "name", "unknown"}  # Columns of text that may be empty throughout.
_TERMS = ("best_fit", "occam", "hyperparameters", "symmetry")

Tables = dict[str, pd.DataFrame]


def of_diagnosis(summary: Summary, hyperparameters: Iterator[Summary]) -> Tables:
    """Those that a net and a PyMC model both have."""
    methods = summary["approximations"]
    return {
        "verdicts": frame(_verdicts(methods)),
        "hyperparameters": frame(hyperparameters),
        "log_evidence": frame(_log_evidences(summary)),
        "convergence": frame(_convergence(summary)),
        "error_budget": frame(_budget(methods)),
        "sensitivity": frame(_sensitivity(summary)),
        "model_check": frame(_findings(summary)),
        "test_scores": frame(_scores("method", summary.get("test", {}))),
    }


def of_run(run: Run, effects: Effects | None) -> Tables:
    tables = of_diagnosis(run.summary, _hyperparameters(run.summary))
    if effects:
        tables |= {
            "effects": effects.slope_table(),
            "importance": effects.importance_table(),
            "effect_curves": effects.curve_table(),
        }
        if not run.problem.network.hidden:
            tables["coefficients"] = pd.DataFrame(plain(coefficients(run.data, run.columns, effects.method)))
    return flagged(tables, certified=not run.ensemble)


def flagged(tables: Tables, certified: bool) -> Tables:
    """A table travels without the report that would warn of an uncertified reference. Empty ones are left out."""
    doubt = {} if certified else {"certified": False}
    return {
        name: table if "certified" in table else table.assign(**doubt) for name, table in tables.items() if len(table)
    }


def of_comparison(summary: Summary) -> Tables:
    models = summary["models"]
    factors = (
        {
            "better": models[pair["better"]]["name"],
            "worse": models[pair["worse"]]["name"],
            "log_bayes_factor": pair["log_value"],
            **_some(pair, "se", "kass_raftery", "certified"),
        }
        for pair in summary["bayes_factors"]
    )
    terms = (
        {"model": model["name"], **_some(model, "weights", "gamma"), **_some(model["laplace"], *_TERMS)}
        | {"laplace": model["laplace"]["value"]}
        for model in models
    )
    lengths = ({"model": model["name"], **_prefixed("bits", model["description_length"])} for model in models)
    tables = {
        "ranking": frame(map(standing, sorted(models, key=lambda model: model["rank"]))),
        "bayes_factors": frame(factors),
        "laplace_terms": frame(terms),
        "description_length": frame(lengths),
        "test_scores": frame(_scores("model", {model["name"]: model.get("test") or {} for model in models})),
    }
    return {name: table for name, table in tables.items() if len(table)}


def frame(lines: Iterator[Summary]) -> pd.DataFrame:
    """A summary has None for a number that is not known."""
    table = pd.DataFrame(list(lines))
    return table.astype({name: float for name in table if name not in _WORDS and table[name].isna().all()})


def _some(found: Summary, *keys: str) -> Summary:
    return {key: found.get(key) for key in keys}


def _prefixed(prefix: str, found: Summary) -> Summary:
    return {f"{prefix}_{key}": value for key, value in found.items()}


def _verdicts(methods: Summary) -> Iterator[Summary]:
    for method, found in methods.items():
        for question, verdict in found.get("verdicts", {}).items():
            numbers = _some(found["measures"].get(question, {}), "value", "se", "low", "high", "tolerance")
            yield {"method": method, "question": question, "verdict": verdict, **numbers}


def _hyperparameters(summary: Summary) -> Iterator[Summary]:
    for quantity in ("log_alpha", "log_beta", "noise_sd"):
        for name, found in summary.get("reference", {}).get(quantity, {}).items():
            numbers = {"value": found["mean"], **_some(found, "sd", "se")}
            yield {"method": "reference", "quantity": quantity, "name": name, **numbers}
    for method, found in summary["approximations"].items():
        for key, quantity, convert in (
            ("alpha", "log_alpha", math.log),
            ("beta", "log_beta", math.log),
            ("noise_sd", "noise_sd", float),
            ("gamma_by_group", "gamma", float),
        ):
            for name, value in found.get(key, {}).items():
                number = None if value is None else convert(value)
                yield {"method": method, "quantity": quantity, "name": name, "value": number}


def _log_evidences(summary: Summary) -> Iterator[Summary]:
    if truth := summary.get("reference", {}).get("log_evidence"):
        yield {"method": "reference", **_some(truth, "value", "se", "lower_bound", "certified")}
    for method, found in summary["approximations"].items():
        if claimed := found.get("log_evidence"):
            yield {"method": method, "value": claimed["value"], "certified": False, **_some(claimed, *_TERMS)}


def _convergence(summary: Summary) -> Iterator[Summary]:
    if reference := summary.get("reference"):
        yield _some(
            reference, "sampler", "chains", "draws", "r_hat", "ess_bulk", "ess_tail", "divergences", "certified"
        )


def _budget(methods: Summary) -> Iterator[Summary]:
    for method, found in methods.items():
        for step, questions in found.get("budget", {}).items():
            for question, estimate in (questions or {}).items():
                yield {"method": method, "step": step, "question": question, **estimate}


def _sensitivity(summary: Summary) -> Iterator[Summary]:
    for line in summary.get("sensitivity", ()):
        moves = {key: (line.get(key) or {}).get("value") for key in ("log_evidence_change", "shift")}
        turned = None if line["unknown"] else len(line["changed"])
        yield {**_some(line, "precision", "hyperprior", "pareto_k"), **moves, "verdicts_turned": turned}


def _findings(summary: Summary) -> Iterator[Summary]:
    for finding in summary.get("model_check", {}).get("findings", ()):
        yield _some(finding, "kind", "target", "size", "p")


def _scores(whose: str, scores: Mapping[str, Summary]) -> Iterator[Summary]:
    for name, targets in scores.items():
        for target, kinds in targets.items():
            for kind, estimate in kinds.items():
                yield {whose: name, "target": target, "score": kind, **estimate}


def standing(model: Summary) -> Summary:
    evidence, loo = model["log_evidence"], model.get("loo")
    return {
        "rank": model["rank"],
        "model": model["name"],
        "log_evidence": evidence["value"],
        **_some(evidence, "se", "certified"),
        "probability": model["probability"] if model.get("probability_known", True) else None,
        "laplace": model["laplace"]["value"],
        **({"loo": loo["value"], "loo_se": loo["se"]} if loo else {}),
    }
