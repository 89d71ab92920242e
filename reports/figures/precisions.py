"""The figure of α and β."""

import numpy as np

from hyperprior.inference.run import Run
from hyperprior.reports.figures.style import COLOURS, LINES, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_PANELS = 24


def marginals(run: Run) -> list[Picture]:
    problem = run.problem
    if run.draws is None or not len(problem.free):
        return []
    chosen = {name: m.h for name, m in run.approximations.items() if name in COLOURS and m.h is not None}
    shown = problem.free[-_MOST_PANELS:]
    figure, axes = panels(len(shown), 3 if len(shown) <= 9 else 4, 2.4)
    for ax, j in zip(axes, shown, strict=True):
        values = np.log(run.draws.precisions[..., j]).ravel()
        ax.hist(values, 45, density=True, color=COLOURS["reference"], alpha=0.55, label=METHOD_NAMES["reference"])
        for name, h in chosen.items():
            if np.isnan(h[j]):
                continue
            ax.axvline(np.log(h[j]), color=COLOURS[name], ls=LINES[name], lw=2.2, label=METHOD_NAMES[name])
        ax.set(xlabel=f"log {problem.precision_names[j]}", ylabel="posterior density")
    legend(figure)
    noisy = problem.likelihood.has_noise
    caption = (
        f"Each histogram is the {'uncertified' if run.ensemble else 'true'} posterior of a precision: a larger α means "
        f"smaller weights{', and a larger β less noise' * noisy}. Each line is an approximation's choice, and its "
        "verdict goes by the worst distance from a histogram's mean, in that histogram's sds."
    )
    if len(shown) < len(problem.free):
        caption += f" The last {len(shown)} of {len(problem.free)} precisions are drawn; the table has them all."
    return [picture("Weight precision α" + " and noise precision β" * noisy, figure, caption)]
