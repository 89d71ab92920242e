"""How each part of a run went, in sentences: the table, the search, the draws and the other hyperpriors."""

from typing import Any

from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions
from hyperprior.reports.quantities import with_error
from hyperprior.reports.vocabulary import METHOD_NAMES, SUBJECTS

_SAMPLERS = {"tempering": ", by tempering", "regions": ", pooled from separate regions", "nutpie": ", by nutpie"}


def left_out(model: Summary) -> str:
    return ", ".join(f"{name or 'the unnamed column'} ({why})" for name, why in model["left_out"].items())


def other_lines(summary: Summary) -> str:
    return "; ".join(f"{lines} ({what})" for what, lines in summary["lines"].items())


def search_status(summary: Summary) -> str:
    search = summary["search"]
    sentences = [f"The best fit was found by {search['found_best']} of {search['searches']} independent searches."]
    if search["searches"] == 1:
        sentences = ["One search by random starts was run, as nothing suggested that the best fit is hard to find."]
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


def draws_kept(reference: Summary) -> str:
    """Those in `idata`."""
    return f"{reference['chains']} chains of {reference['draws']:,} draws"


def reference_status(reference: Summary) -> str:
    rhat = "undefined" if reference["r_hat"] is None else f"{reference['r_hat']:.3f}"
    how = _SAMPLERS.get(reference["sampler"], "")
    return (
        f"{draws_kept(reference)}{how}, in {reference['seconds']:.1f} s; R-hat {rhat}, bulk ESS "
        f"{reference['ess_bulk']:,.0f}, tail ESS {reference['ess_tail']:,.0f}, {reference['divergences']} divergent."
    )


def reference_in_brief(reference: Summary) -> str:
    if reference["certified"]:
        return f"MCMC's {draws_kept(reference)} stand for the truth."
    first, *more = reference["reasons"] or [""]
    return f"MCMC may have missed the true posterior. {first}" + f" That is 1 of {len(more) + 1} reasons." * bool(more)


def log_evidence_status(evidence: Summary) -> str:
    bound = "" if evidence.get("lower_bound") is None else f"It is at least {evidence['lower_bound']:.1f}. "
    state = "certified." if evidence["certified"] else "not certified. " + bound + " ".join(evidence["reasons"])
    return f"The true log evidence, {with_error(evidence['value'], evidence['se'], 1)} nats, is {state}"


def turned(changed: dict[str, str]) -> str:
    clauses = []
    for key, verdict in changed.items():
        method, _, question = key.rpartition(".")
        whose = f" for {METHOD_NAMES.get(method, method)}" * bool(method)
        clauses.append(f"the verdict on {question.replace('_', ' ')}{whose} turns to {verdict}")
    return ", ".join(clauses)


def _turning(lines: list[dict[str, Any]]) -> list[str]:
    changing = (line for line in lines if not line["unknown"] and line["changed"])
    return [f"With --{line['precision']} {line['hyperprior']}, {turned(line['changed'])}." for line in changing]


def sensitivity_status(lines: list[dict[str, Any]]) -> str:
    known = sum(not line["unknown"] for line in lines)
    count = f"Reweighting can answer for {known} of {len(lines)} other hyperpriors."
    return " ".join([count, *(_turning(lines) or ["No verdict turns under them."] * bool(known))])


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
    if turning := _turning(summary.get("sensitivity", [])):
        notes.append(" ".join(turning))
    for method, found in summary["approximations"].items():
        notes += [found[key] for key in ("refusal", "no_log_evidence") if key in found]
        if found.get("converged") is False:
            unsettled = assumptions.precisions(summary["model"])
            notes.append(f"{SUBJECTS[method]} did not settle on one {unsettled}. Its last iterate is used.")
    return notes
