"""A PyMC model's report."""

from collections.abc import Mapping

from hyperprior.inference.hierarchical.outcomes import Outcomes
from hyperprior.inference.plain import Summary
from hyperprior.reports.figures.style import house_style
from hyperprior.reports.hierarchical import figures, wording
from hyperprior.reports.page import fill


def render(summary: Summary, methods: Mapping[str, Outcomes]) -> str:
    with house_style():
        pictures = {
            "hyperparameters": figures.hyperparameters(methods),
            "intervals": figures.intervals(methods),
            "chains": figures.chains(methods),
        }
    return fill("pymc.html", summary, pictures, own=wording, palette=figures.COLOURS)


def render_comparison(summary: Summary) -> str:
    return fill("pymc-comparison.html", summary, {}, own=wording)
