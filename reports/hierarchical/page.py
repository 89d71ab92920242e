"""A PyMC model's report."""

from collections.abc import Mapping

from hyperprior.inference.hierarchical.outcomes import Outcomes
from hyperprior.inference.plain import Summary
from hyperprior.reports.figures.style import Picture, house_style
from hyperprior.reports.hierarchical import figures, wording
from hyperprior.reports.page import fill


def draw(methods: Mapping[str, Outcomes]) -> dict[str, list[Picture]]:
    with house_style():
        return {
            "hyperparameters": figures.hyperparameters(methods),
            "intervals": figures.intervals(methods),
            "chains": figures.chains(methods),
        }


def render(summary: Summary, methods: Mapping[str, Outcomes]) -> str:
    return fill("pymc.html", summary, draw(methods), own=wording, palette=figures.COLOURS)


def render_comparison(summary: Summary) -> str:
    return fill("pymc-comparison.html", summary, {}, own=wording)
