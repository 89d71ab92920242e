"""Figures of where the posterior's mass lies: its modes, and the evidence over α and β."""

from dataclasses import replace
from typing import Any

import numpy as np

from hyperprior.inference.diagnosis.surface import Surface, laplace_surface, true_surface
from hyperprior.inference.run import Run
from hyperprior.reports.figures.outcomes import outcomes
from hyperprior.reports.figures.style import COLOURS, OTHER_COLOURS, Picture, legend, panels, picture
from hyperprior.reports.wording import with_error

_LEAST_MASS = 0.005
_LEVELS = [-12, -8, -4.5, -2, -0.5, 0]


def modes(run: Run) -> list[Picture]:
    """The fit of each mode that matters, for the first target or class."""
    found = run.summary.get("reference", {}).get("modes", [])
    if run.draws is None or len(found) < 2:
        return []
    data, problem, labels = run.data, run.problem, run.draws.statistics["mode"]
    shown = [k for k, mode in enumerate(found) if mode["mass"]["value"] >= _LEAST_MASS][: len(OTHER_COLOURS)]
    figure, axes = panels(len(shown), 3, 2.9)
    outcome = outcomes(run)[0]
    alone = problem.x.shape[1] == 1 and not run.columns[0].levels
    x = np.linspace(problem.x.min(0), problem.x.max(0), 150) if alone else problem.x[:1000]
    against, label = outcome.observed[: len(x)], f"observed {outcome.name}"
    if data.classes:  # Against 0 and 1, every mode would look alike.
        against, label = run.draws.thinned(100).f(x).mean((0, 1))[:, outcome.column], f"the reference's {outcome.name}"
    for ax, k, colour in zip(axes, shown, OTHER_COLOURS, strict=False):
        w = run.draws.w[labels == k]
        outputs = problem.network.predict(w[:: 1 + len(w) // 500], x)
        f = data.y_scale.to_user(problem.likelihood.mean(outputs))[..., outcome.column]
        if alone:
            along = data.x_scale.to_user(x)[:, 0]
            ax.fill_between(along, *np.quantile(f, [0.025, 0.975], axis=0), color=colour, alpha=0.2, lw=0)
            ax.plot(along, f.mean(0), color=colour, lw=2)
            ax.plot(data.x[:, 0], outcome.observed, ".", color="k", ms=4)
            ax.set(xlabel=data.inputs[0], ylabel=outcome.name)
        else:
            ax.plot(against, f.mean(0), ".", color=colour, ms=4)
            ax.axline((against[0],) * 2, slope=1, color="k", lw=0.8)
            ax.set(xlabel=label, ylabel="fitted")
        ax.set_title(f"Mode {k + 1}: mass {with_error(**found[k]['mass'])}")
    caption = (
        "Each panel is the mean fit of the draws in one mode, with a 95% band if there is one input. The reference "
        "averages over all of them by their mass, while each approximation commits to a single one."
    )
    return [picture("The fit of each mode", figure, caption)]


def surfaces(run: Run) -> list[Picture]:
    # Varying noise trades β against a bias, so with the weights held Laplace's surface is a needle that says nothing.
    gaussian = run.gaussians.get("evidence") if run.problem.likelihood.constant_information else None
    true = true_surface(run.draws, gaussian.h) if run.draws and gaussian else None
    if true is None or gaussian is None:
        return []
    laplace = laplace_surface(run.problem, gaussian, true)
    figure, axes = panels(2, 2, 3.8)
    names = [run.problem.precision_names[j] for j in true.pair]
    for ax, surface, title in zip(
        axes, (true, laplace), ("True, from the draws", "MacKay's Laplace approximation"), strict=True
    ):
        shading = _contours(ax, replace(surface, height=surface.height - np.nanmax(surface.height)))
        ax.plot(*true.peak, "o", color=COLOURS["reference"], mec="w", ms=10, label="True peak", clip_on=False)
        chosen = np.log(gaussian.h[list(true.pair)])
        ax.plot(*chosen, "X", color=COLOURS["evidence"], mec="w", ms=11, label="MacKay's choice", clip_on=False)
        ax.set(title=title, xlabel=f"log {names[0]}", ylabel=f"log {names[1]}")
    figure.colorbar(shading, ax=axes, label="nats below the peak")
    legend(figure)
    caption = (
        f"Each surface is log P(data | {', '.join(names)}), darker where it is higher. The procedure climbs the right "
        "one, which linearises the net at its best weights; the left one is what it hopes to be climbing, and is "
        "blank where too few draws reach. A hyperprior that is not log-uniform moves the choice off the right one's "
        "peak."
    )
    if len(run.problem.priors) > 2:
        caption += " Other precisions are averaged over on the left, and held at MacKay's values on the right."
    return [picture("The evidence surface", figure, caption)]


def _contours(ax: Any, surface: Surface) -> Any:
    colours = ["0.93", "0.83", "0.7", "0.55", "0.38"]
    return ax.contourf(surface.log_alpha, surface.log_beta, surface.height.T, _LEVELS, colors=colours)
