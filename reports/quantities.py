"""Numbers as they are shown: to the digits that are known, with their units."""

import math
from collections.abc import Iterable

from hyperprior.inference.names import METHODS
from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions
from hyperprior.reports.vocabulary import METHOD_NAMES, MODE_NAMES

_ROUNDING, _SLIGHT = 2e-7, 1e-4
_UNITS = {"hyperparameters": " sd", "predictions": " nats", "extrapolation": " nats", "log_evidence": " nats"}


def with_error(value: float | None, se: float | None, scale: float = 0.0) -> str:
    """A number rounded to the first digit of its standard error, or the second if that is 1.

    What is tiny beside the value, or beside the `scale` that such numbers have, is rounding error and is left out.
    """
    if value is None:
        return "unknown"
    if not se or se < max(1e-9 * abs(value), _ROUNDING * scale):
        return f"{value:.2f}" if 10 <= abs(value) < 1e7 else f"{_clean(value, scale):.3g}"
    places = -math.floor(math.log10(se / 2))
    if places > 7 or abs(value) >= 1e7:
        return f"{value:.3g} ± {se:.1g}"
    return f"{round(value, places):z.{max(places, 0)}f} ± {round(se, places):.{max(places, 0)}f}"


def _clean(value: float, scale: float) -> float:
    return value if abs(value) > _ROUNDING * scale else 0.0


def numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def amount(question: str, measure: Summary, unit: bool = True) -> str:
    if question == "error_bars":
        factor = math.exp(min(measure["value"], 300))
        return "×" + with_error(factor, factor * measure["se"], 1)
    slight = abs(measure["value"]) < _SLIGHT < measure.get("tolerance", 1) and (measure["se"] or 0) < _SLIGHT
    size = f"< {_SLIGHT}" if slight else with_error(measure["value"], measure["se"], 1)
    return size + (_UNITS[question] if unit else "")


def limit(question: str, measure: Summary) -> str:
    tolerance = measure["tolerance"]
    if question == "error_bars":
        return f"×{math.exp(tolerance):.3g}"
    return f"{tolerance:.3g}" + (_UNITS[question].removesuffix("s") if tolerance == 1 else _UNITS[question])


def bare(question: str, value: float) -> str:
    return f"×{math.exp(min(value, 300)):.3g}" if question == "error_bars" else f"{_clean(value, 1):.2g}"


def span(question: str, measure: Summary) -> str:
    """A measure in brief: its value if it rests on certified draws, and else its range."""
    if measure.get("basis") == "range":
        return f"{bare(question, measure['low'])} to {bare(question, measure['high'])}"
    if measure.get("basis") == "bound" and measure["low"]:
        return f"at least {measure['low']:.3g}"
    return amount(question, measure, unit=False)


def value_table(summary: Summary) -> list[list[str]]:
    """Each method's precisions, noise levels and log evidence, under a header row."""
    columns: dict[str, dict[str, str]] = {}
    noise = assumptions.noise_name(summary["model"])

    def row(label: str, name: str) -> str:
        return f"{label} ({assumptions.on_its_scale(summary['model'], name) if label == noise else name})"

    if reference := summary.get("reference"):
        columns["reference"] = {
            row(label, name): _marginal(value, 0 if key == "noise_sd" else 1)
            for key, label in (("log_alpha", "log α"), ("log_beta", "log β"), ("noise_sd", noise))
            for name, value in reference[key].items()
        }
        if evidence := reference.get("log_evidence"):
            doubt = "" if evidence["certified"] else " (not certified)"
            columns["reference"]["log evidence"] = with_error(evidence["value"], evidence["se"], 1) + doubt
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


def _marginal(found: Summary, scale: float) -> str:
    sd = _clean(found["sd"], max(scale, abs(found["mean"])))
    return with_error(found["mean"], found["se"], scale) + (f" (sd {sd:.2g})" if sd else " (fixed)")
