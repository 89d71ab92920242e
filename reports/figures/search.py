"""The figure of how the leading fits differ."""

import numpy as np

from hyperprior.inference.run import Run
from hyperprior.reports.figures.style import OTHER_COLOURS, Picture, legend, panels, picture

_MOST_ROWS = 400


def leading_fits(run: Run) -> list[Picture]:
    """Each runner-up against the best fit, for the first target."""
    fits = [fit for fit in run.summary.get("search", {}).get("fits", []) if "w" in fit][:4]
    if len(fits) < 2:
        return []
    problem, scale = run.problem, run.data.y_scale
    w, noise_sd = np.array([fit["w"] for fit in fits]), next(iter(fits[0]["noise_sd"].values()))
    places = {
        "At the training rows": problem.x[:: 1 + len(problem.x) // _MOST_ROWS],
        "Just outside": run.probes.outside,
    }
    places = {title: x for title, x in places.items() if len(x)}
    figure, axes = panels(len(places), 2, 3.2)
    for ax, (title, x) in zip(axes, places.items(), strict=True):
        best, *others = scale.to_user(problem.network.predict(w, x))[..., 0]
        for number, (fit, f, colour) in enumerate(zip(fits[1:], others, OTHER_COLOURS, strict=False), start=2):
            label = f"Fit {number}, {fits[0]['laplace'] - fit['laplace']:.1f} nats behind"
            ax.plot(best, (f - best) / noise_sd, ".", color=colour, ms=4, alpha=0.7, label=label)
        ax.axhspan(-1, 1, color="0.92", zorder=0)
        ax.set(title=title, xlabel="prediction of the best fit", ylabel="difference, in noise sds")
    legend(figure)
    caption = (
        "Each point is one input, at which a runner-up is set against the best fit. The grey band is one noise sd. "
        "Fits that agree among the data can part widely outside it, and an approximation knows only one of them."
    )
    return [picture("How the leading fits differ", figure, caption)]
