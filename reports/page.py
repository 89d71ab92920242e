"""The report: one HTML file that works offline."""

from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperprior.inference.model_check.residuals import left_out_residuals
from hyperprior.inference.plain import Summary
from hyperprior.inference.run import Run
from hyperprior.reports import advice, assumptions, criticism, hints, ranking, wording
from hyperprior.reports.effects import MOST_INPUTS
from hyperprior.reports.figures import causes, classes, effects, evidence, models, precisions, predictions, search
from hyperprior.reports.figures.style import COLOURS, Picture, house_style
from hyperprior.reports.model_names import labelled
from hyperprior.reports.paper.effects import Effects, report_tables


def render(run: Run) -> str:
    found, pictures = Effects.of(run), draw(run)
    # Along a single input, the predictions are the effect.
    with house_style([run.summary["model"]]):
        pictures["effects"] = effects.curves(found) if found and 1 < len(run.columns) <= MOST_INPUTS else []
    return fill("report.html", run.summary, pictures, effects=found and report_tables(found))


def as_drawn(run: Run) -> Run:
    """Without the contenders, which would crowd the figures."""
    left_out = wording.contenders(run.summary)
    return replace(
        run, approximations={name: each for name, each in run.approximations.items() if name not in left_out}
    )


def draw(run: Run) -> dict[str, list[Picture]]:
    run = as_drawn(run)
    left_out = left_out_residuals(run.draws, run.data) if run.draws else []
    with house_style([run.summary["model"]]):
        pictures = {
            "leading_fits": search.leading_fits(run),
            "modes": evidence.modes(run),
            "precisions": precisions.marginals(run),
            "predictions": [
                *predictions.row_by_row(run),
                *classes.boundary(run),
                *predictions.curves(run),
                *predictions.noise(run),
                *classes.reliability_curves(run, left_out),
            ],
            "parity": predictions.parity(run),
            "budget": causes.budget(run),
            "mode_against_mass": causes.mode_against_mass(run),
            "surfaces": evidence.surfaces(run),
        }
        if run.draws is not None:
            from hyperprior.reports.figures import diagnostics, residuals  # ArviZ's plots take a second to import.

            pictures |= {
                "findings": residuals.findings(run, left_out),
                "chains": diagnostics.chains(run),
                "model_fit": diagnostics.model_fit(run, left_out),
            }
    return pictures


def render_calibration(summary: Summary) -> str:
    from hyperprior.reports.figures import diagnostics

    with house_style([summary["model"]]):
        pictures = [diagnostics.ranks(method, found) for method, found in summary["calibration"]["methods"].items()]
    return fill("calibration.html", summary, pictures)


def render_comparison(summary: Summary, pictures: dict[str, list[Picture]] | None = None) -> str:
    summary = labelled(summary)
    with house_style(summary["models"]):
        pictures = models.pictures(summary) if pictures is None else pictures
    return fill(
        "comparison.html", summary, pictures, conclusions=ranking.conclusions(summary), ranking=ranking.table(summary)
    )


def render_study(summary: Summary) -> str:
    from hyperprior.reports.figures import studies

    with house_style():
        return fill("study.html", summary, [studies.figure(summary)])


def fill(template: str, summary: Summary, pictures: Any, **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("hyperprior.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    modules = {"words": wording, "advice": advice, "hints": hints, "criticism": criticism, "assumptions": assumptions}
    # Each section adds itself to the contents.
    environment.globals |= modules | {"with_error": wording.with_error, "colours": COLOURS, "contents": []}
    environment.tests["failing"] = criticism.failed
    values = {"summary": summary, "model": summary.get("model"), "pictures": pictures, **more}
    return environment.get_template(template).render(**values)
