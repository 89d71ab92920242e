"""The summary in plain sentences, shared by the report and the terminal."""

import math
from collections.abc import Iterable
from typing import Any

from hyperprior.inference.names import APPROXIMATIONS, CONTENDERS, METHODS
from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions
from hyperprior.reports.criticism import in_doubt

METHOD_NAMES = {
    "reference": "Reference (MCMC)",
    **{name: method.title for name, method in APPROXIMATIONS.items()},
    "yours": "Your approximation",
}
SIGN_NAMES = {
    "gamma_per_weight": "γ/N",
    "gamma_per_row": "γ/m",
    "restart_gap": "the restarts' disagreement",
    "hessian_gap": "the Hessian's gap from Gauss-Newton",
    "hessian_sign_test": "Wolpert's sign test",
}
CLAIM_STYLES = {"holds": "agrees", "fails": "differs", "overstated": "undecided", "undecided": "undecided"}
OUTLOOK = "Hints, not verdicts, from held-out small nets with one or two inputs (hyperprior study validity-map):"
QUESTION_NAMES = {
    "hyperparameters": "Hyperparameters",
    "predictions": "Predictions",
    "error_bars": "Error bars",
    "extrapolation": "Extrapolation",
    "log_evidence": "Log evidence",
}
USES = {
    "hyperparameters": "α and β",
    "predictions": "predictions among the data",
    "error_bars": "error bars on the function",
    "extrapolation": "extrapolation",
    "log_evidence": "the log evidence",
}
_CLASS_USES = {
    "hyperparameters": "α",
    "predictions": "class probabilities among the data",
    "error_bars": "error bars on the probabilities",
}
_UNITS = {"hyperparameters": " sd", "predictions": " nats", "extrapolation": " nats", "log_evidence": " nats"}
_SUBJECTS = {
    "evidence": "MacKay's evidence approximation",
    "exact": "Wolpert's closed-form MAP",
    "averaged": "MacKay's Gaussian, averaged over the precisions,",
    "mixture": "The mixture of MacKay's restarts",
    "yours": "Your approximation",
}
MODE_NAMES = {
    "zero": "the spike at w = 0",
    "interior": "an interior mode",
    "interpolation": "the spike at χ² = 0",
}


def uses(model: Summary) -> dict[str, str]:
    return USES if assumptions.has_noise(model) else USES | _CLASS_USES


def step_names(model: Summary) -> list[str]:
    them = "them" if assumptions.has_noise(model) else "it"
    return [f"Fixing {assumptions.precisions(model)}", f"Misestimating {them}", "The Gaussian"]


def method_name(method: str, model: Summary) -> str:
    return METHOD_NAMES[method].replace("α and β", assumptions.precisions(model))


def with_error(value: float | None, se: float | None) -> str:
    """A number rounded to the first digit of its standard error, or the second if that is 1."""
    if value is None or not se:
        return "unknown" if value is None else f"{value:.3g}"
    places = -math.floor(math.log10(se / 2))
    if places > 7 or abs(value) >= 1e7:
        return f"{value:.3g} ± {se:.1g}"
    return f"{round(value, places):.{max(places, 0)}f} ± {round(se, places):.{max(places, 0)}f}"


def amount(question: str, measure: Summary, unit: bool = True) -> str:
    if question == "error_bars":
        factor = math.exp(min(measure["value"], 300))
        return "×" + with_error(factor, factor * measure["se"])
    return with_error(measure["value"], measure["se"]) + (_UNITS[question] if unit else "")


def limit(question: str, measure: Summary) -> str:
    tolerance = measure["tolerance"]
    if question == "error_bars":
        return f"×{math.exp(tolerance):.3g}"
    return f"{tolerance:.3g}" + (_UNITS[question].removesuffix("s") if tolerance == 1 else _UNITS[question])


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


def headline(method: str, summary: Summary) -> str:
    """What one approximation can and cannot be trusted for."""
    subject, found = _SUBJECTS[method], summary["approximations"][method]
    if "refusal" in found:
        return f"{subject} gives no usable answer here."
    if "verdicts" not in found:
        return f"{subject} was fitted without MCMC, so it is unchecked."
    if not summary["reference"]["certified"] and set(found["verdicts"].values()) <= {"undecided"}:
        return f"{subject} cannot be judged, because the reference is not certified."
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


def outlook(found: Summary) -> list[str]:
    """What the signs that need no MCMC suggest, a sentence for each question."""
    clauses: dict[str, list[str]] = {}
    for line in found.get("outlook", []):
        clauses.setdefault(line["question"], []).append(
            f"{SIGN_NAMES[line['sign']]} is {line['value']:.2g}, and {line['side']} {line['cut']:.2g} it agreed on "
            f"{line['agreed']} of {line['among']}"
        )
    return [f"{QUESTION_NAMES[question]}: {'; '.join(each)}." for question, each in clauses.items()]


def serial(items: list[str], joint: str) -> str:
    # "α and β" is one item, so a comma always comes before the last.
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])}, {joint} {items[-1]}"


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
    ends = f"between {_bare(question, measure['low'])} and {_bare(question, measure['high'])}"
    if question == "log_evidence":
        return f"The true log evidence is imprecise, which leaves this {ends}."
    if verdict != "undecided":
        return f"This holds however the fits are weighted: it stays {ends}."
    if measure["high"] < measure["tolerance"]:
        return f"It stays {ends} for the fits that were sampled, but more of the posterior may be unseen."
    return f"It depends on how the fits are weighted, and may lie anywhere {ends}."


def _bare(question: str, value: float) -> str:
    return f"×{math.exp(min(value, 300)):.3g}" if question == "error_bars" else f"{value:.2g}"


def span(question: str, measure: Summary) -> str:
    """A measure in brief: its value if it rests on certified draws, and else its range."""
    if measure.get("basis") == "range":
        return f"{_bare(question, measure['low'])} to {_bare(question, measure['high'])}"
    if measure.get("basis") == "bound" and measure["low"]:
        return f"at least {measure['low']:.3g}"
    return amount(question, measure, unit=False)


def search_status(summary: Summary) -> str:
    search = summary["search"]
    sentences = [f"The best fit was found by {search['found_best']} of {search['searches']} independent searches."]
    if search["searches"] == 1:
        sentences = ["The net has room to spare, so one search by random starts was run."]
    elif not search["found_best"]:
        sentences = [f"The best fit was built from the ends of {search['searches']} searches; none found it alone."]
    if search["searches"] > 1:
        settled = "They had stopped finding better fits." if search["settled"] else "A better fit may well exist."
        sentences.append(settled)
    if search["wider_helps"]:
        sentences.append(
            f"A wider net would help: two more units in each layer gain about {search['wider_gain']:.0f} nats."
        )
    else:
        sentences.append("Two more units in each layer gained little or nothing in a short search.")
    return " ".join(sentences)


def reference_status(reference: Summary) -> str:
    rhat = "undefined" if reference["r_hat"] is None else f"{reference['r_hat']:.3f}"
    kind = {"tempering": "tempered chains", "regions": "chains a region", "nutpie": "nutpie chains"}.get(
        reference["sampler"], "chains"
    )
    return (
        f"{reference['chains']} {kind}, of {reference['draws_spent']:,} draws, in {reference['seconds']:.1f} s; "
        f"R-hat {rhat}, bulk ESS {reference['ess_bulk']:,.0f}, tail ESS {reference['ess_tail']:,.0f}, "
        f"{reference['divergences']} divergent."
    )


def log_evidence_status(evidence: Summary) -> str:
    bound = "" if evidence.get("lower_bound") is None else f"It is at least {evidence['lower_bound']:.1f}. "
    state = "certified." if evidence["certified"] else "not certified. " + bound + " ".join(evidence["reasons"])
    return f"The true log evidence, {with_error(evidence['value'], evidence['se'])} nats, is {state}"


def turned(changed: dict[str, str]) -> str:
    return ", ".join(f"{name} turns to {verdict}" for name, verdict in changed.items())


def sensitivity_status(lines: list[dict[str, Any]]) -> str:
    known = [line for line in lines if not line["unknown"]]
    turning = [
        f"With --{line['precision']} {line['hyperprior']}, {turned(line['changed'])}."
        for line in known
        if line["changed"]
    ]
    count = f"Reweighting can answer for {len(known)} of {len(lines)} other hyperpriors."
    if turning:
        return " ".join([count, *turning])
    return f"{count} No verdict turns under them." if known else count


def calibration_status(method: str, calibration: Summary) -> str:
    found, total = calibration["methods"][method], calibration["simulations"]
    worst = min(found["p_values"], key=found["p_values"].get)
    text = (
        f"Over {found['simulations']} simulations its least uniform ranks are for {worst}, with "
        f"p = {found['p_values'][worst]:.2g}; it fails below {found['threshold']:.2g}."
    )
    if method == "reference":
        return f"{text} {calibration['certified']} were certified, and all count."
    if found["simulations"] < total:
        return f"{text} In {total - found['simulations']} more it had no interior mode."
    return text


def left_out(model: Summary) -> str:
    return ", ".join(f"{name or 'the unnamed column'} ({why})" for name, why in model["left_out"].items())


def other_lines(summary: Summary) -> str:
    return "; ".join(f"{lines} ({what})" for what, lines in summary["lines"].items())


def names(methods: Iterable[str], model: Summary) -> list[str]:
    return [method_name(method, model) for method in methods]


def numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def cautions(summary: Summary) -> list[str]:
    """What a reader should know before using the numbers."""
    notes = [
        f"{name} presses against the {end} end of its hyperprior, so the result depends on that bound."
        for name, end in (summary.get("reference") or summary["approximations"].get("evidence", {}))
        .get("at_bounds", {})
        .items()
    ]
    if idle := [name for name, found in summary.get("relevance", {}).items() if found["relevant"] is False]:
        notes.append(f"ARD finds these inputs irrelevant: {', '.join(idle)}.")
    reference = summary.get("reference", {})
    heavy = [mode["mass"] for mode in reference.get("modes", []) if mode["mass"]["value"] >= 0.01]
    if len(heavy) > 1 and reference["certified"]:
        notes.append(f"The posterior has {len(heavy)} modes, with masses {', '.join(with_error(**m) for m in heavy)}.")
    if any(line["changed"] for line in summary.get("sensitivity", [])):
        notes.append(sensitivity_status(summary["sensitivity"]))
    for method, found in summary["approximations"].items():
        notes += [found[key] for key in ("refusal", "no_log_evidence") if key in found]
        if found.get("converged") is False:
            unsettled = assumptions.precisions(summary["model"])
            notes.append(f"{_SUBJECTS[method]} did not settle on one {unsettled}. Its last iterate is used.")
    return notes


def value_table(summary: Summary) -> list[list[str]]:
    """Each method's precisions, noise levels and log evidence, under a header row."""
    columns: dict[str, dict[str, str]] = {}
    noise = assumptions.noise_name(summary["model"])

    def row(label: str, name: str) -> str:
        return f"{label} ({assumptions.on_its_scale(summary['model'], name) if label == noise else name})"

    if reference := summary.get("reference"):
        columns["reference"] = {
            row(label, name): f"{with_error(value['mean'], value['se'])} (sd {value['sd']:.2g})"
            for key, label in (("log_alpha", "log α"), ("log_beta", "log β"), ("noise_sd", noise))
            for name, value in reference[key].items()
        }
        if evidence := reference.get("log_evidence"):
            doubt = "" if evidence["certified"] else " (not certified)"
            columns["reference"]["log evidence"] = with_error(evidence["value"], evidence["se"]) + doubt
    for method in [name for name in summary["approximations"] if name in METHODS]:
        found = summary["approximations"][method]
        cells = columns[method] = {}
        for key, label in (("alpha", "log α"), ("beta", "log β")):
            cells |= {row(label, name): f"{math.log(h):.3f}" for name, h in found.get(key, {}).items()}
        cells |= {row(noise, name): f"{sd:.4g}" for name, sd in found.get("noise_sd", {}).items()}
        if "gamma" in found:
            cells["well-determined weights γ"] = f"{found['gamma']:.1f} of {summary['model']['weights']}"
        if found.get("log_evidence"):
            cells["log evidence"] = f"{found['log_evidence']['value']:.2f}"
        if "global_map" in found:
            cells["global MAP"] = MODE_NAMES[found["global_map"]]
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [[label, *(cells.get(label, "") for cells in columns.values())] for label in labels]
    return [["", *(METHOD_NAMES[method] for method in columns)], *rows]
