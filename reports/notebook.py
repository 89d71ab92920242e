"""A result in a notebook: the cards of its report, and its main figure."""

from collections import defaultdict

from bs4 import BeautifulSoup

from hyperprior.inference.plain import Summary
from hyperprior.inference.run import Run
from hyperprior.reports import page, ranking, wording
from hyperprior.reports.effects import MOST_INPUTS, coefficient_table
from hyperprior.reports.figures import effects, models, predictions
from hyperprior.reports.figures.style import Picture, house_style
from hyperprior.reports.model_names import labelled
from hyperprior.reports.paper.effects import Effects


def of_run(run: Run) -> str:
    summary, found = run.summary, Effects.of(run)
    with house_style([summary["model"]]):
        if yours := predictions.row_by_row(run):
            main = yours
        elif found and 1 < len(run.columns) <= MOST_INPUTS and summary["job"] != "validate":
            main = effects.curves(found)
        else:
            main = predictions.curves(page.as_drawn(run))
    tables = [wording.value_table(summary)] if summary["job"] in ("fit", "sample") else []
    tables += [coefficient_table(summary)] if "coefficients" in summary else []
    return _shown(summary, page.fill("report.html", summary, defaultdict(list), effects=None), tables, main)


def of_comparison(summary: Summary) -> str:
    summary = labelled(summary)
    with house_style(summary["models"]):
        main = models.pictures(summary)["evidence"]
    return _shown(summary, page.render_comparison(summary, defaultdict(list)), [ranking.table(summary)], main)


def _shown(summary: Summary, report: str, tables: list[list[list[str]]], pictures: list[Picture]) -> str:
    """The cards are cut from the report, so that the two cannot disagree."""
    cards = BeautifulSoup(report, "html.parser").select(".card, .note:not(.card *)")
    return page.fill("notebook.html", summary, pictures[:1], cards=list(map(str, cards)), tables=tables)
