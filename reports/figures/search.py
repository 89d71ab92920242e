"""The figure of how the leading fits differ."""

import numpy as np

from hyperprior.inference.run import Run
from hyperprior.reports.assumptions import noise_name
from hyperprior.reports.figures.outcomes import outcomes
from hyperprior.reports.figures.style import OTHER_COLOURS, Picture, legend, panels, picture

_MOST_ROWS = 400


def leading_fits(run: Run) -> list[Picture]:
    """Each runner-up against the best fit, for the first target or class."""
    fits = [fit for fit in run.summary.get("search", {}).get("fits", []) if "w" in fit][:4]
    if len(fits) < 2:
        return []
    problem, outcome, w = run.problem, outcomes(run)[0], np.array([fit["w"] for fit in fits])
    if problem.likelihood.has_noise:
        unit, near = next(iter(fits[0]["noise_sd"].values())) / outcome.spread, 1.0
        difference, band = "difference, in noise sds", f"one {noise_name(run.summary['model'])}"
    else:
        unit, near, difference, band = 1.0, 0.1, "difference in probability", "0.1 either way"
    places = {
        "At the training rows": problem.x[:: 1 + len(problem.x) // _MOST_ROWS],
        "Just outside": run.probes.outside,
    }
    places = {title: x for title, x in places.items() if len(x)}
    figure, axes = panels(len(places), 2, 3.2)
    for ax, (title, x) in zip(axes, places.items(), strict=True):
        means = problem.likelihood.mean(problem.network.predict(w, x))
        (best, *others), along = means[..., outcome.column], run.data.y_scale.to_user(means[0])[:, outcome.column]
        for number, (fit, f, colour) in enumerate(zip(fits[1:], others, OTHER_COLOURS, strict=False), start=2):
            label = f"Fit {number}, {fits[0]['laplace'] - fit['laplace']:.1f} nats behind"
            ax.plot(along, (f - best) / unit, ".", color=colour, ms=4, alpha=0.7, label=label)
        ax.axhspan(-near, near, color="0.92", zorder=0)
        ax.set(title=title, xlabel=f"{outcome.name} by the best fit", ylabel=difference)
    legend(figure)
    caption = (
        f"Each point is one input, at which a runner-up is set against the best fit. The grey band is {band}. "
        "Fits that agree among the data can part widely outside it, and an approximation knows only one of them."
    )
    return [picture("How the leading fits differ", figure, caption)]
