"""A comparison in figures."""

import math
import textwrap
from typing import Any

import numpy as np

from hyperprior.inference.plain import Summary
from hyperprior.reports.figures.style import COLOURS, OTHER_COLOURS, Picture, legend, panels, picture

_MOST_NAMED = 4


def _shown(summary: Summary) -> list[dict[str, Any]]:
    """As many of the best models as there are colours, in the order given."""
    return [model for model in summary["models"] if model["rank"] <= len(OTHER_COLOURS)]


def _name(model: Summary, width: int = 34) -> str:
    """On a few lines. The number survives any cut."""
    words = model["name"].removesuffix(f" (#{model['number']})")
    return textwrap.fill(words, width, max_lines=3, placeholder="…") + f" (#{model['number']})"


def pictures(summary: Summary) -> dict[str, list[Picture]]:
    found = {"evidence": [_hill(summary), _split(summary)], "held_out": []}
    if summary["checked"]:
        found["held_out"] = [_against_loo(summary), _sequences(summary), _alpha_curves(summary)]
    return found


def _hill(summary: Summary) -> Picture:
    models = sorted(summary["models"], key=lambda model: model["weights"])
    figure, axes = panels(2, 2, 3.4)
    sizes, places = [model["weights"] for model in models], np.arange(len(models))
    laplace = np.array([model["laplace"]["value"] for model in models])
    true, errors = (np.array([model["log_evidence"][key] or 0 for model in models]) for key in ("value", "se"))
    doubtful = np.array([not model["log_evidence"]["certified"] for model in models])
    # A line would show a trend between models that differ in something other than size.
    kinds = {(model.get("likelihood"), model.get("transform")) for model in models}
    joined = len(kinds) == 1 and len(set(sizes)) == len(sizes)
    for ax in axes:
        ax.plot(places, laplace, "X" + "--" * joined, color=COLOURS["evidence"], label="Laplace (MacKay)")
        if summary["checked"]:
            ax.errorbar(places, true, errors, fmt="o" + "-" * joined, color=COLOURS["reference"], label="True")
            if doubtful.any():
                ax.plot(places[doubtful], true[doubtful], "o", color="k", mfc="none", ms=13, label="Not certified")
        if len(models) <= _MOST_NAMED:
            ax.set_xticks(places, [f"{_name(model, 12)}\n{model['weights']} weights" for model in models], fontsize=9)
        else:
            ax.set_xticks(places, [f"{model['weights']}\n#{model['number']}" for model in models])
            ax.set_xlabel("weights, and the model's number")
        ax.set(ylabel="log evidence, nats", xlim=(-0.4, len(models) - 0.6))
    top = true.max()
    axes[0].set_title("All models")
    axes[1].set(
        title="The summit", ylim=(max(min(true.min(), laplace.min()), top - 15) - 1, max(top, laplace.max()) + 1)
    )
    legend(figure)
    caption = "Evidence climbs while a larger net fits better, and falls once its extra weights buy nothing."
    caption += " These models differ in more than size, so the points are not joined." * (not joined)
    return picture("The Occam hill", figure, caption)


def _split(summary: Summary) -> Picture:
    models = summary["models"]
    figure, (ax,) = panels(1, 1, 1.2 + 0.5 * len(models))
    best_fit = np.array([model["laplace"]["best_fit"] for model in models])
    occam, one_mode, total = (
        np.array([model["laplace"][key] for model in models]) for key in ("occam", "one_mode", "value")
    )
    places, ax.use_sticky_edges = np.arange(len(models)), False
    ax.barh(places - 0.15, occam, 0.3, left=best_fit, color="0.6", label="Occam factor")
    ax.barh(places - 0.15, one_mode - best_fit - occam, 0.3, left=best_fit + occam, color="0.82", label="Precisions")
    ax.barh(places + 0.15, total - one_mode, 0.3, left=one_mode, color="#F0B48C", label="Symmetry")
    ax.plot(best_fit, places - 0.15, "k|", ms=14, mew=2.5, label="Best-fit log likelihood")
    ax.plot(total, places + 0.15, "X", color=COLOURS["evidence"], ms=9, label="Laplace evidence")
    ax.set_yticks(places, [_name(model) for model in models])
    ax.set_xlabel("nats")
    ax.invert_yaxis()
    legend(figure)
    caption = (
        "Each model starts at its best fit, on the right. It pays the Occam factor for the weights that it tuned, "
        "and a term for its precisions. It gets back the term for the relabelled copies of its fit."
    )
    return picture("Fit against complexity", figure, caption)


def _against_loo(summary: Summary) -> Picture:
    figure, (ax,) = panels(1, 1, 3.2)
    for model in summary["models"]:
        point = model["log_evidence"]["value"], model["loo"]["value"]
        hollow = None if model["log_evidence"]["certified"] else "none"
        errors = {"xerr": model["log_evidence"]["se"], "yerr": model["loo"]["vs_best"]["se"]}
        ax.errorbar(*point, **errors, fmt="o", color=COLOURS["reference"], mfc=hollow)
        label = _name(model) if len(summary["models"]) <= _MOST_NAMED else f"#{model['number']}"
        ax.annotate(label, point, xytext=(6, 4), textcoords="offset points")
    ax.margins(0.2)
    ax.set(xlabel="true log evidence, nats", ylabel="leave-one-out score, nats")
    caption = (
        "Each point is a model; a hollow one is not certified. Points on a rising line mean that "
        "evidence and cross-validation agree. Vertical bars are the error of the difference from the best model."
    )
    return picture("Evidence against held-out score", figure, caption)


def _sequences(summary: Summary) -> Picture:
    figure, (ax,) = panels(1, 1, 3.8)
    rows = summary["rows_used"]
    for model, colour in zip(_shown(summary), OTHER_COLOURS, strict=False):
        told = model["sequence"]
        ends, sums, errors = (np.array([0, *told[key]], float) for key in ("rows", "log_evidence", "se"))
        keep = np.unique(np.searchsorted(ends, np.round(rows * np.array([0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1]))))
        ends, sums, errors = ends[keep], sums[keep], errors[keep]
        terms = np.diff(sums) / np.diff(ends)
        ax.stairs(terms, ends, baseline=None, color=colour, lw=2, label=_name(model))
        ax.errorbar(
            (ends[1:] + ends[:-1]) / 2,
            terms,
            np.hypot(errors[1:], errors[:-1]) / np.diff(ends),
            fmt="none",
            color=colour,
        )
        ax.plot(1.03 * rows, model["loo"]["value"] / rows, "<", color=colour)
    ax.set(xlabel="rows seen, in a random order", ylabel="log P(next row | rows so far), nats")
    legend(figure)
    caption = (
        "How well each model predicts the next row, averaged over stretches. The area under a curve is its log "
        "evidence, which so counts early mistakes. Leave-one-out, the triangle, estimates only where the curve ends."
    )
    return picture("Learning row by row", figure, caption)


def _alpha_curves(summary: Summary) -> Picture:
    models = _shown(summary)
    figure, axes = panels(len(models), 3, 2.4)
    for ax, model in zip(axes, models, strict=True):
        curve = model["alpha_by_cross_validation"]
        along, error, se = np.log10(curve["factors"]), np.array(curve["error"]), np.array(curve["se"])
        ax.fill_between(along, error - se, error + se, color="0.85", lw=0)
        ax.plot(along, error, color="k")
        ax.axvline(0, color=COLOURS["evidence"], ls="--", label="α′, by evidence")
        ax.plot(math.log10(curve["best_factor"]), error.min(), "ko", label="By cross-validation")
        ax.set(title=_name(model), xlabel="log₁₀ α/α′", ylabel="held-out error")
        least, room = error.min(), max(2 * abs(error.min()), 1.0)  # Where the noise varies, it can be negative.
        ax.set_ylim(
            max((error - se).min(), least - room / 2) - 0.05 * room, min((error + se).max(), least + room) + 0.02 * room
        )
    legend(figure)
    caption = (
        "Five-fold error of the most probable weights, as α moves from the evidence procedure's choice. It is twice "
        "their misfit in nats a row, or the squared error over the variance if the likelihood is Gaussian. Where the "
        "curve is flat within its grey error, the choice of α hardly matters."
    )
    return picture("α by evidence and by cross-validation", figure, caption)
