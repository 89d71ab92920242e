"""Figures of why an approximation fails."""

import numpy as np

from hyperprior.inference.run import Run
from hyperprior.models.closed_form import log_posterior
from hyperprior.reports.figures.style import COLOURS, LINES, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES, step_names

_QUESTIONS = {"predictions": "Among the data", "extrapolation": "Just outside the data"}


def budget(run: Run) -> list[Picture]:
    methods = {name: found for name, found in run.summary["approximations"].items() if "budget" in found}
    if not methods:
        return []
    questions = [question for question in _QUESTIONS if question in methods["evidence"]["measures"]]
    figure, axes = panels(len(questions), 2, 3.0)
    for ax, question in zip(axes, questions, strict=True):
        for offset, (name, found) in zip((-0.19, 0.19), methods.items(), strict=False):
            steps = [step and step[question] for step in found["budget"].values()] + [found["measures"][question]]
            values, errors = ([step[key] if step else 0 for step in steps] for key in ("value", "se"))
            places = np.arange(len(steps)) + offset
            bars = ax.barh(places, values, 0.36, xerr=errors, color=COLOURS[name], label=METHOD_NAMES[name])
            labels = [
                (f"{step['value']:.2g}" if step["value"] >= 1e-4 else "< 0.0001") if step else "unresolved"
                for step in steps
            ]
            ax.bar_label(bars, labels, padding=3, fontsize=9)
        ax.axvline(found["measures"][question]["tolerance"], color="k", lw=1, ls="--", label="Limit")
        names = [*step_names(run.summary["model"]), "All at once"]
        ax.set_yticks(range(len(steps)), names if ax is axes[0] else [""] * len(steps))
        ax.set(title=_QUESTIONS[question], xlabel="KL divergence, nats a point")
        ax.invert_yaxis()
        ax.set_xlim(0, 1.18 * ax.get_xlim()[1])
    legend(figure)
    caption = (
        "Each bar is one step from the truth to the approximation, measured against the step before it. The longest "
        "is the one to repair. Steps can cancel or compound, so they need not add up to the last bar."
    )
    return [picture("The error budget", figure, caption)]


def mode_against_mass(run: Run) -> list[Picture]:
    if run.draws is None or "evidence" not in run.gaussians:
        return []
    w = run.gaussians["evidence"].w
    sampled = np.log10(run.draws.squares[..., : run.problem.n_groups].sum(-1)).ravel()
    if w @ w < 1e-12 * 10 ** sampled.min():  # There is no ray through w = 0.
        return []
    length = np.log10(w @ w)
    spike = run.problem.conjugacy.conditional_means(0 * run.problem.counts)[0]
    low = min(max(np.log10(len(w) / spike) - 2, length - 12), length - 1, sampled.min())
    along = np.linspace(low, max(sampled.max(), length) + 0.3, 600)
    density = log_posterior(run.problem, 10 ** ((along[:, None] - length) / 2) * w) + run.data.log_jacobian
    figure, (top, bottom) = panels(2, 1, 2.1)
    top.plot(along, density, color="k", lw=1.8, label="Exact density along the ray through MacKay's weights")
    ceiling, floor = density.max(), density[along <= length].min()
    top.set(ylabel="log density", ylim=(floor - 0.15 * (ceiling - floor) - 3, ceiling + 0.08 * (ceiling - floor) + 1))
    bottom.hist(
        sampled, along[::3], density=True, color=COLOURS["reference"], alpha=0.7, label=METHOD_NAMES["reference"]
    )
    bottom.set(xlabel="log₁₀ W, the sum of squared weights", ylabel="posterior mass")
    for ax in (top, bottom):
        ax.set_xlim(along[0], along[-1])
        for name, gaussian in run.gaussians.items():
            if (squares := gaussian.w @ gaussian.w) > 0:
                ax.axvline(np.log10(squares), color=COLOURS[name], ls=LINES[name], lw=1.8, label=METHOD_NAMES[name])
    legend(figure)
    caption = (
        "Above is how high the exact posterior is, from w = 0 on the left out past MacKay's weights. Below is where "
        "its probability lies. They differ because there is vastly more room at large W than near 0."
    )
    return [picture("Mode against mass", figure, caption)]
