"""Each input's partial dependence, and its importance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hyperprior.inference.effects.curves import Curve
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.figures.outcomes import Outcome, outcomes
from hyperprior.reports.figures.style import COLOURS, Picture, name_levels, panels, picture
from hyperprior.reports.paper.effects import Effects
from hyperprior.reports.wording import METHOD_NAMES

_A_FIGURE = 16
_MOST_RANKED = 30
_MOST_TICKS = 200


def curves(effects: Effects) -> list[Picture]:
    """For each target, a panel for every input, on one scale, the most important first."""
    pictures, shown = [], outcomes(effects.run)
    for outcome in shown:
        ranked = _ranked(effects, outcome)
        for start in range(0, len(ranked), _A_FIGURE):
            title = "Effect curves" + f": {outcome.name}" * (len(shown) > 1) + ", continued" * bool(start)
            pictures.append(_page(effects.run, title, ranked[start : start + _A_FIGURE], outcome))
    return pictures


def importance(effects: Effects) -> list[Picture]:
    run, shown = effects.run, outcomes(effects.run)
    if len(effects.curves) < 2:
        return []
    count = min(len(effects.curves), _MOST_RANKED)
    figure, axes = panels(len(shown), 2, 0.8 + 0.26 * count)
    for ax, outcome in zip(axes, shown, strict=True):
        ranked = _ranked(effects, outcome)[:count]
        _intervals(ax, run, np.array([curve.importance[outcome.column] for curve in ranked]), upright=False)
        ax.set_yticks(range(count), [curve.column.name for curve in ranked])
        ax.set(xlabel=f"importance, as an sd of {outcome.name}", xlim=(0, None), ylim=(count - 0.5, -0.5))
    caption = (
        "The sd of the prediction as one input runs over its values and the others stay, with its 95% interval. "
        f"It counts interactions too. {_source(run, figure)}"
    )
    return [picture("Importance", figure, caption)]


def _ranked(effects: Effects, outcome: Outcome) -> list[Curve]:
    return sorted(effects.curves, key=lambda curve: -curve.importance[outcome.column, 0])


def _page(run: Run, title: str, shown: Sequence[Curve], outcome: Outcome) -> Picture:
    columns = len(shown) if len(shown) <= 4 else 3 if len(shown) in (5, 6, 9) else 4
    (figure, axes), key = panels(len(shown), columns, 2.2 if len(shown) > 4 else 3.0), ""
    for at, (ax, curve) in enumerate(zip(axes, shown, strict=True)):
        height = curve.height[:, outcome.column]
        if at:
            ax.sharey(axes[0])
        if curve.column.levels:
            _intervals(ax, run, height, upright=True)
            key += name_levels(ax, curve.column.levels)
        else:
            ax.plot(curve.values, height[:, 0], color=_colour(run), lw=2)
            ax.fill_between(curve.values, height[:, 2], height[:, 3], color=_colour(run), alpha=0.2, lw=0)
            seen = np.sort(run.data.x[:, curve.column.start])[:: 1 + len(run.data.x) // _MOST_TICKS]
            ax.plot(seen, np.full(len(seen), 0.02), "|", color="0.3", ms=5, mew=0.6, transform=ax.get_xaxis_transform())
            ax.locator_params("x", nbins=4)
        ax.set(xlabel=curve.column.name, ylabel="" if at % columns else outcome.name)
        ax.tick_params(labelleft=not at % columns)
    caption = (
        "The mean prediction over the training rows, with one input set to each value, and the 95% interval of that "
        "mean. Ticks mark the data. Where inputs move together, a curve also averages over rows that do not occur. "
    )
    return picture(title, figure, caption + _source(run, figure) + key)


def _intervals(ax: Any, run: Run, statistics: Floats, upright: bool) -> None:
    places, (mean, _, lower, upper) = np.arange(len(statistics)), statistics.T
    (ax.vlines if upright else ax.hlines)(places, lower, upper, color=_colour(run), lw=9, alpha=0.25)
    ax.plot(*((places, mean) if upright else (mean, places)), "o", color=_colour(run), ms=3.5)


def _colour(run: Run) -> str:
    return COLOURS[next(iter(run.methods))]


def _source(run: Run, figure: Any) -> str:
    """An uncertified figure says so itself, since it may be used without its caption."""
    name = METHOD_NAMES[next(iter(run.methods))]
    if run.ensemble:
        figure.suptitle("From a reference that is not certified", fontsize=10, color="0.3")
    return f"Method: {name}{', not certified' if run.ensemble else '' if run.draws else ', unchecked'}."
