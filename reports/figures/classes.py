"""Figures of a classifier: whether its probabilities come true, and where it changes its mind."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from hyperprior.inference.model_check.classes import reliability
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.inference.posterior.predictive import Approximation, by_rows
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.figures.outcomes import outcomes
from hyperprior.reports.figures.predictions import drawable
from hyperprior.reports.figures.style import COLOURS, LINES, OTHER_COLOURS, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_GRID, _MOST_POINTS, _MOST_ROWS = 60, 1000, 5000
_CLASS_COLOURS = sorted(OTHER_COLOURS, key=lambda colour: len(set(to_rgb(colour))) == 1)  # Grey would pass for doubt.
_MARKERS = "os^vDP*X"


def reliability_curve(ax: Any, p: Floats, happened: Floats, method: str, name: str) -> None:
    rows, said, seen = reliability(p, happened)
    rows, said, seen = (values[rows >= 1] for values in (rows, said, seen))
    if not ax.lines:
        ax.plot([0, 1], [0, 1], color="0.6", lw=1)
    errors = np.sqrt(said * (1 - said) / rows)
    style = {"color": COLOURS[method], "ls": LINES[method], "marker": "o", "ms": 4, "elinewidth": 1}
    ax.errorbar(said, seen, errors, label=METHOD_NAMES[method], **style)
    ax.set(xlabel=f"predicted {name}", ylabel="share of that class", xlim=(-0.03, 1.03), ylim=(-0.05, 1.05))


def reliability_curves(run: Run, left_out: list[Residuals]) -> list[Picture]:
    """On the test rows if they have classes, and else on the training rows: left out, if there are draws."""
    data, shown = run.data, outcomes(run)
    if not data.classes or not run.methods:
        return []
    x, y, methods, rows = run.problem.x, data.y, drawable(run), "the training rows, which flatters a fit"
    if "test" in run.summary and data.model_test_x is not None and data.test_y is not None:
        complete = np.isfinite(data.model_test_x).all(1) & np.isfinite(data.test_y).all(1)
        x, y, rows = data.model_test_x[complete], data.test_y[complete], "the test rows"
        methods = {name: method for name, method in run.methods.items() if name in COLOURS}
    elif left_out:
        methods, rows = {}, "the training rows, each predicted as if left out"
    figure, axes = panels(len(shown), 4, 3.2)
    step = 1 + len(x) // _MOST_ROWS
    for name, method in methods.items():
        p = _probabilities(method, x[::step])
        for ax, outcome in zip(axes, shown, strict=True):
            reliability_curve(ax, p[:, outcome.column], y[::step, 0] == outcome.column, name, outcome.name)
    for ax, outcome, residuals in zip(axes, shown, () if methods else left_out, strict=False):
        reliability_curve(ax, residuals.fit, residuals.y, "reference", outcome.name)
    legend(figure)
    caption = (
        f"From {rows}. Rows are grouped by the probability that they get. If it is honest, the share that are of the "
        "class lies on the grey line, to within a bar or two: a bar is one standard error."
    )
    return [picture("Reliability", figure, caption)]


def boundary(run: Run) -> list[Picture]:
    data, x, methods = run.data, run.problem.x, drawable(run)
    if not (data.classes and methods and x.shape[1] == 2 and np.ptp(x, axis=0).all()):
        return []
    if any(column.levels for column in run.columns):  # Nothing lies between two categories.
        return []
    margin = 0.25 * np.ptp(x, axis=0)
    ticks = np.linspace(x.min(0) - margin, x.max(0) + margin, _GRID)
    grid = np.stack(np.meshgrid(*ticks.T), axis=-1).reshape(-1, 2)
    across, up = data.x_scale.to_user(ticks).T
    palette = np.array([to_rgb(_CLASS_COLOURS[c % len(_CLASS_COLOURS)]) for c in range(len(data.classes))])
    figure, axes = panels(len(methods), 3, 3.6 if len(methods) > 2 else 4.4)
    for ax, (name, method) in zip(axes, methods.items(), strict=True):
        p = _probabilities(method, grid).reshape(_GRID, _GRID, -1)
        ranked = np.sort(p, axis=-1)
        shade = 1 - 0.4 * (ranked[..., -1] - ranked[..., -2])[..., None] * (1 - palette[p.argmax(-1)])
        ax.imshow(shade, "gray", aspect="auto", origin="lower", interpolation="bilinear", extent=_ends(across, up))
        for c in np.unique(p.argmax(-1))[1:]:
            lead = p[..., c] - np.delete(p, c, axis=-1).max(-1)
            ax.contour(across, up, lead, [0], colors="k", linewidths=1.2)
        for c, label in enumerate(data.classes[: len(_CLASS_COLOURS)]):
            rows = np.flatnonzero(data.y[:, 0] == c)[:: 1 + len(x) // _MOST_POINTS]
            # Matplotlib would hide a label that begins with an underscore.
            ax.plot(*data.x[rows].T, _MARKERS[c], color=palette[c], ms=3.5, mec="w", mew=0.3, label=f" {label}")
        ax.set(title=METHOD_NAMES[name], xlabel=data.inputs[0], ylabel=data.inputs[1])
    legend(figure)
    caption = (
        "The black line is where the most probable class changes. The colour is that class's, and fades to white as "
        "the runner-up draws level, so a wide pale margin is doubt."
    )
    if len(data.classes) > len(_CLASS_COLOURS):
        caption += f" Rows of the first {len(_CLASS_COLOURS)} classes are drawn, and colours repeat."
    return [picture("The boundary between classes", figure, caption)]


def _probabilities(method: Approximation, x: Floats) -> Floats:
    return by_rows(method, x, lambda predictive, _: predictive.mean)


def _ends(*ticks: Floats) -> tuple[float, ...]:
    """Of an image whose pixels are centred on them."""
    return tuple(end for each in ticks for end in (1.5 * each[0] - 0.5 * each[1], 1.5 * each[-1] - 0.5 * each[-2]))
