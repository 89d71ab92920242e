"""Verdicts in plain sentences. Templates and other layers get the rest of the wording from here too."""

from typing import Any

from hyperprior.inference.names import CONTENDERS
from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions
from hyperprior.reports.criticism import in_doubt
from hyperprior.reports.quantities import amount, bare, limit, numbers, span, value_table, with_error
from hyperprior.reports.status import (
    calibration_status,
    cautions,
    left_out,
    log_evidence_status,
    other_lines,
    reference_in_brief,
    reference_status,
    search_status,
    sensitivity_status,
    turned,
)
from hyperprior.reports.vocabulary import (
    CLAIM_STYLES,
    METHOD_NAMES,
    MODE_NAMES,
    QUESTION_NAMES,
    SIGN_NAMES,
    SUBJECTS,
    USES,
    method_name,
    names,
    serial,
    step_names,
    uses,
)

__all__ = [
    "CLAIM_STYLES",
    "METHOD_NAMES",
    "MODE_NAMES",
    "QUESTION_NAMES",
    "SIGN_NAMES",
    "USES",
    "amount",
    "calibration_status",
    "cautions",
    "left_out",
    "limit",
    "log_evidence_status",
    "method_name",
    "names",
    "numbers",
    "other_lines",
    "reference_in_brief",
    "reference_status",
    "search_status",
    "sensitivity_status",
    "serial",
    "span",
    "step_names",
    "turned",
    "uses",
    "value_table",
    "with_error",
]


def leading(summary: Summary) -> dict[str, Any]:
    methods = summary["approximations"].items()
    if summary["job"] == "fit":  # A repair comes with the fit that it repairs.
        return dict([*methods][:1])
    return {name: found for name, found in methods if name not in CONTENDERS}


def contenders(summary: Summary) -> dict[str, Any]:
    methods = summary["approximations"].items()
    return {name: found for name, found in methods if name in CONTENDERS and summary["job"] != "fit"}


def title(summary: Summary) -> str:
    if summary["job"] in ("sample", "fit"):
        return "The true posterior" if summary["job"] == "sample" else "An unchecked approximation"
    subject, verb = ("the approximations", "Do") if summary["job"] == "check" else ("your approximation", "Does")
    return f"{verb} {subject} agree with this model's posterior?" if in_doubt(summary) else f"Can {subject} be trusted?"


def why_unjudged(found: Summary, summary: Summary) -> str | None:
    """The rest of the headline of a method that has no verdict to give."""
    if "verdicts" not in found:
        return "was fitted without MCMC, so it is unchecked."
    if not summary["reference"]["certified"] and set(found["verdicts"].values()) <= {"undecided"}:
        return "cannot be judged, because the reference is not certified."
    return None


def headline(method: str, summary: Summary) -> str:
    """What one approximation can and cannot be trusted for."""
    subject, found = SUBJECTS[method], summary["approximations"][method]
    if "refusal" in found:
        return f"{subject} gives no usable answer here."
    if why := why_unjudged(found, summary):
        return f"{subject} {why}"
    good, bad, open_ = (
        [uses(summary["model"])[question] for question, verdict in found["verdicts"].items() if verdict == wanted]
        for wanted in ("agrees", "differs", "undecided")
    )
    sentences, far = [], ", ".join(repr(each["column"]) for each in summary.get("far_values", ()))
    if far:  # Agreement on data that may hold stand-ins for missing values earns no trust.
        subject = f"Check the far values in {far} first. With them, {subject.replace('Your', 'your')}"
    if far or in_doubt(summary):
        agrees, differs, joint = (
            "agrees with this model's posterior on",
            "differs from this model's posterior on",
            "and",
        )
    else:
        agrees, differs, joint = "can be trusted for", "should not be trusted for", "or"
    if good:
        sentences.append(f"{agrees} {serial(good, 'and')}")
    if bad:
        sentences.append(f"{differs} {serial(bad, joint)}")
    if open_:
        sentences.append(f"is undecided on {serial(open_, 'and')}")
    return f"{subject} " + ". It ".join(sentences) + "."


def explanation(question: str, measure: Summary, model: Summary) -> str:
    size, worst = amount(question, measure), measure["worst"]
    whose = f" of {worst}" if len(model["targets"]) > 1 else ""
    function = f"the function{whose}" if assumptions.has_noise(model) else f"the probability of {worst}"
    above = (measure["signed"] or 0) > 0
    width = "wide" if above else "narrow"
    sentence = {
        "hyperparameters": f"Its log {worst} lies {size} {'above' if above else 'below'} the true posterior mean",
        "predictions": f"Among the data, its predictions{whose} lose {size} a point against the true ones",
        "error_bars": f"Its error bars on {function} are off by {size}, mostly too {width}",
        "extrapolation": f"Just outside the data, its predictions{whose} lose {size} a point",
        "log_evidence": f"Its log evidence is {size} too {'high' if above else 'low'}",
    }[question]
    noisy = measure["floor"] > measure["tolerance"] / 2
    caveat = f" Monte Carlo noise alone would measure {measure['floor']:.2g}." if noisy else ""
    return f"{sentence}; the limit is {limit(question, measure)}.{caveat}"


def grounds(question: str, measure: Summary) -> str:
    """What a verdict rests on. Older runs do not say, and gave verdicts only on certified draws."""
    basis, verdict = measure.get("basis"), measure["verdict"]
    if basis is None:
        return ""
    if basis == "certified":
        return "The true value is certified." if question == "log_evidence" else "From certified draws."
    if basis == "none":
        return "There are too few draws to say anything."
    if basis == "bound":
        if verdict == "differs":
            return f"From a lower bound on the true log evidence: it is at least {measure['low']:.3g} nats too low."
        return "The true log evidence is in doubt, and its lower bound does not settle this."
    ends = f"between {bare(question, measure['low'])} and {bare(question, measure['high'])}"
    if question == "log_evidence":
        return f"The true log evidence is imprecise, which leaves this {ends}."
    if verdict != "undecided":
        return f"This holds however the fits are weighted: it stays {ends}."
    if measure["high"] < measure["tolerance"]:
        return f"It stays {ends} for the fits that were sampled, but more of the posterior may be unseen."
    return f"It depends on how the fits are weighted, and may lie anywhere {ends}."


def verdict_rows(methods: Summary) -> list[tuple[str, list[tuple[str, str]], str]]:
    """For each question that was asked: its name, each method's verdict and error, and the limit."""
    rows = []
    for question, name in QUESTION_NAMES.items():
        cells, most = [], ""
        for found in methods.values():
            verdict, measure = found["verdicts"].get(question, ""), found["measures"].get(question)
            cells.append((verdict, span(question, measure) if measure else "no answer" if verdict else "–"))
            most = limit(question, measure) if measure else most
        if any(verdict for verdict, _ in cells):
            rows.append((name, cells, most))
    return rows
