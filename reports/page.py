"""The report: one HTML file that works offline."""

import warnings

from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperprior.inference.run import Run
from hyperprior.reports import precisions, predictions, wording
from hyperprior.reports.style import COLOURS, house_style


def render(run: Run) -> str:
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The text of the page has every name.
        pictures = {
            "precisions": precisions.marginals(run),
            "predictions": predictions.curves(run) + predictions.parity(run),
        }
        if run.draws is not None:
            from hyperprior.reports import diagnostics  # ArviZ's plots take a second to import.

            pictures |= {"chains": diagnostics.chains(run), "model_fit": diagnostics.model_fit(run)}
    environment = Environment(
        loader=PackageLoader("hyperprior.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("report.html")
    return template.render(
        summary=run.summary, network=run.problem.network, pictures=pictures, words=wording, colours=COLOURS
    )
