"""The report: one HTML file that works offline."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperprior.inference.model_check.residuals import left_out_residuals
from hyperprior.inference.plain import Summary
from hyperprior.inference.run import Run
from hyperprior.reports import assumptions, criticism, ranking, wording
from hyperprior.reports.advice import advice
from hyperprior.reports.figures import causes, classes, evidence, models, precisions, predictions, search
from hyperprior.reports.figures.style import COLOURS, house_style


def render(run: Run) -> str:
    left_out = left_out_residuals(run.draws, run.data) if run.draws else []
    with house_style([run.summary["model"]]):
        pictures = {
            "leading_fits": search.leading_fits(run),
            "modes": evidence.modes(run),
            "precisions": precisions.marginals(run),
            "predictions": [
                *classes.boundary(run),
                *predictions.curves(run),
                *predictions.noise(run),
                *predictions.parity(run),
                *classes.reliability_curves(run, left_out),
            ],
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
    return _fill("report.html", run.summary, pictures)


def render_calibration(summary: Summary) -> str:
    from hyperprior.reports.figures import diagnostics

    with house_style([summary["model"]]):
        pictures = [diagnostics.ranks(method, found) for method, found in summary["calibration"]["methods"].items()]
    return _fill("calibration.html", summary, pictures)


def render_comparison(summary: Summary) -> str:
    with house_style(summary["models"]):
        pictures = models.pictures(summary)
    return _fill(
        "comparison.html", summary, pictures, conclusions=ranking.conclusions(summary), ranking=ranking.table(summary)
    )


def render_study(summary: Summary) -> str:
    from hyperprior.reports.figures import studies

    with house_style():
        return _fill("study.html", summary, [studies.figure(summary)])


def _fill(template: str, summary: Summary, pictures: Any, **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("hyperprior.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"with_error": wording.with_error, "criticism": criticism, "assumptions": assumptions}
    environment.tests["failing"] = criticism.failed
    values = {"summary": summary, "model": summary.get("model"), "pictures": pictures, **more}
    return environment.get_template(template).render(words=wording, advice=advice, colours=COLOURS, **values)
