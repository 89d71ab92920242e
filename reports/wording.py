"""The summary in plain sentences, shared by the report and the terminal."""

import math
from typing import Any

METHOD_NAMES = {
    "reference": "Reference (MCMC)",
    "evidence": "Evidence (MacKay)",
    "exact": "Closed-form MAP (Wolpert)",
}
QUESTION_NAMES = {
    "hyperparameters": "Hyperparameters",
    "predictions": "Predictions",
    "error_bars": "Error bars",
    "extrapolation": "Extrapolation",
}
_USES = {
    "hyperparameters": "α and β",
    "predictions": "predictions among the data",
    "error_bars": "error bars on the function",
    "extrapolation": "extrapolation",
}
_UNITS = {"hyperparameters": " sd", "predictions": " nats", "extrapolation": " nats"}
_SUBJECTS = {"evidence": "MacKay's evidence approximation", "exact": "Wolpert's closed-form MAP"}
MODE_NAMES = {
    "zero": "the spike at w = 0",
    "interior": "an interior mode",
    "interpolation": "the spike at χ² = 0",
}


def with_error(value: float | None, se: float | None) -> str:
    """A number rounded to the first digit of its standard error, or the second if that is 1."""
    if value is None or not se:
        return "unknown" if value is None else f"{value:.3g}"
    places = -math.floor(math.log10(se / 2))
    if places > 7 or abs(value) >= 1e7:
        return f"{value:.3g} ± {se:.1g}"
    return f"{round(value, places):.{max(places, 0)}f} ± {round(se, places):.{max(places, 0)}f}"


def amount(question: str, measure: dict[str, Any], unit: bool = True) -> str:
    if question == "error_bars":
        factor = math.exp(min(measure["value"], 300))
        return "×" + with_error(factor, factor * measure["se"])
    return with_error(measure["value"], measure["se"]) + (_UNITS[question] if unit else "")


def limit(question: str, measure: dict[str, Any]) -> str:
    tolerance = measure["tolerance"]
    return f"×{math.exp(tolerance):.3g}" if question == "error_bars" else f"{tolerance:.3g}{_UNITS[question]}"


def headline(method: str, summary: dict[str, Any]) -> str:
    """What one approximation can and cannot be trusted for."""
    subject, found = _SUBJECTS[method], summary["approximations"][method]
    if "refusal" in found:
        return f"{subject} gives no usable answer here."
    if "verdicts" not in found:
        return f"{subject} was fitted without MCMC, so it is unchecked."
    if not summary["reference"]["certified"]:
        return f"{subject} cannot be judged, because the reference is not certified."
    good, bad, open_ = (
        [_USES[question] for question, verdict in found["verdicts"].items() if verdict == wanted]
        for wanted in ("agrees", "differs", "undecided")
    )
    sentences = []
    if good:
        sentences.append(f"can be trusted for {_serial(good, 'and')}")
    if bad:
        sentences.append(f"should not be trusted for {_serial(bad, 'or')}")
    if open_:
        sentences.append(f"is too near the limit to call on {_serial(open_, 'and')}")
    return f"{subject} " + ". It ".join(sentences) + "."


def _serial(items: list[str], joint: str) -> str:
    # "α and β" is one item, so a comma always comes before the last.
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])}, {joint} {items[-1]}"


def explanation(question: str, measure: dict[str, Any], several_targets: bool) -> str:
    size, worst = amount(question, measure), measure["worst"]
    whose = f" of {worst}" if several_targets else ""
    above = (measure["signed"] or 0) > 0
    width = "wide" if above else "narrow"
    sentence = {
        "hyperparameters": f"Its log {worst} lies {size} {'above' if above else 'below'} the true posterior mean",
        "predictions": f"Among the data, its predictions{whose} lose {size} a point against the true ones",
        "error_bars": f"Its error bars on the function{whose} are off by {size}, mostly too {width}",
        "extrapolation": f"Just outside the data, its predictions{whose} lose {size} a point",
    }[question]
    noisy = measure["floor"] > measure["tolerance"] / 2
    caveat = f" Monte Carlo noise alone would measure {measure['floor']:.2g}." if noisy else ""
    return f"{sentence}; the limit is {limit(question, measure)}.{caveat}"


def reference_status(reference: dict[str, Any]) -> str:
    rhat = "undefined" if reference["r_hat"] is None else f"{reference['r_hat']:.3f}"
    return (
        f"{reference['chains']} chains of {reference['draws_spent']:,} draws in {reference['seconds']:.1f} s; "
        f"R-hat {rhat}, bulk ESS {reference['ess_bulk']:,.0f}, tail ESS {reference['ess_tail']:,.0f}, "
        f"{reference['divergences']} divergent."
    )


def cautions(summary: dict[str, Any]) -> list[str]:
    """What a reader should know before using the numbers."""
    notes = [
        f"{name} presses against the {end} end of its hyperprior, so the result depends on that bound."
        for name, end in summary.get("reference", {}).get("at_bounds", {}).items()
    ]
    for method, found in summary["approximations"].items():
        notes += [found[key] for key in ("refusal", "no_log_evidence") if key in found]
        if found.get("converged") is False:
            notes.append(f"{_SUBJECTS[method]} did not settle on one α and β. Its last iterate is used.")
    return notes


def value_table(summary: dict[str, Any]) -> list[list[str]]:
    """Each method's precisions, noise levels and log evidence, under a header row."""
    columns: dict[str, dict[str, str]] = {}
    if reference := summary.get("reference"):
        columns["reference"] = {
            f"{label} ({name})": f"{with_error(value['mean'], value['se'])} (sd {value['sd']:.2g})"
            for key, label in (("log_alpha", "log α"), ("log_beta", "log β"), ("noise_sd", "noise sd"))
            for name, value in reference[key].items()
        }
    for method, found in summary["approximations"].items():
        cells = columns[method] = {}
        for key, label in (("alpha", "log α"), ("beta", "log β")):
            cells |= {f"{label} ({name})": f"{math.log(h):.3f}" for name, h in found.get(key, {}).items()}
        cells |= {f"noise sd ({name})": f"{sd:.4g}" for name, sd in found.get("noise_sd", {}).items()}
        if "gamma" in found:
            cells["well-determined weights γ"] = f"{found['gamma']:.1f} of {summary['model']['weights']}"
        if found.get("log_evidence"):
            cells["log evidence"] = f"{found['log_evidence']['value']:.2f}"
        if "global_map" in found:
            cells["global MAP"] = MODE_NAMES[found["global_map"]]
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [[label, *(cells.get(label, "") for cells in columns.values())] for label in labels]
    return [["", *(METHOD_NAMES[method] for method in columns)], *rows]
