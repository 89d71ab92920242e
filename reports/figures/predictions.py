"""Figures of what each method predicts."""

from typing import Any

import numpy as np

from hyperprior.inference.approximations.supplied import Tabulated
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.figures.style import COLOURS, LINES, MOST_TARGETS, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_SLICES = 3


def curves(run: Run) -> list[Picture]:
    """Each method's mean and band along one input at a time, above its uncertainty about the function."""
    data, x = run.data, run.problem.x
    methods = {name: m for name, m in run.methods.items() if name in COLOURS and not isinstance(m, Tabulated)}
    if not methods:
        return []
    centre = int(np.argmin((((x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)) ** 2).sum(1)))
    first = next(iter(methods.values()))
    varying = np.flatnonzero(np.ptp(x, axis=0) > 0)[:50]
    influence = [first.predictive(_line(x, centre, i, 0.0, 9)).mean.std(0).sum() for i in varying]
    chosen = sorted(varying[np.argsort(influence)[-_MOST_SLICES:]]) or [0]
    targets = min(len(data.targets), MOST_TARGETS)
    alone = x.shape[1] == 1
    figure, axes = panels(targets * (2 if alone else len(chosen)), 2 if alone else len(chosen), 3.6 if alone else 3.0)
    grid = np.array(axes).reshape(targets, -1)
    for column, i in enumerate(chosen):
        line = _line(x, centre, i, 0.25, 120)
        along = data.x_scale.to_user(line)[:, i]
        for name, method in methods.items():
            predictive = method.predictive(line)
            mean, low, high = map(data.y_scale.to_user, (predictive.mean, *map(predictive.quantile, (0.025, 0.975))))
            for t in range(targets):
                _band(grid[t, column], name, along, mean[:, t], low[:, t], high[:, t])
                if alone:
                    f_sd = data.y_scale.spread[t] * predictive.f_sd[:, t]
                    grid[t, 1].plot(along, f_sd, color=COLOURS[name], ls=LINES[name], lw=2)
        for t in range(targets):
            grid[t, column].set_ylabel(data.targets[t])
            _limit_height(grid[t, column], data.y[:, t])
            for ax in grid[t] if alone else [grid[t, column]]:
                ax.set(xlabel=data.inputs[i])
                ax.margins(x=0)
                for ends in ((along[0], data.x[:, i].min()), (data.x[:, i].max(), along[-1])):
                    ax.axvspan(*ends, color="0.93", zorder=0)
            if alone:
                grid[t, 0].plot(data.x[:, 0], data.y[:, t], ".", color="k", ms=4, label="Data")
                grid[t, 1].set(ylabel=f"sd of the function for {data.targets[t]}", ylim=(0, None))
    legend(figure)
    caption = "Thick lines are means, and bands hold 95% of new observations. Grey marks inputs beyond the data. "
    if alone:
        caption += "The right panel is each method's uncertainty about the function, without the noise."
    else:
        caption += (
            f"Each panel moves one of the most influential inputs away from a central training row (number "
            f"{centre + 1} of those used), so it may also cross gaps in the data."
        )
    return [picture("Predictions", figure, caption)]


def _line(x: Floats, row: int, moved: int, beyond: float, points: int) -> Floats:
    low, high = x[:, moved].min(), x[:, moved].max()
    line = np.tile(x[row], (points, 1))
    line[:, moved] = np.linspace(low - beyond * (high - low), high + beyond * (high - low), points)
    return line


def _band(ax: Any, name: str, along: Floats, mean: Floats, low: Floats, high: Floats) -> None:
    style = {"color": COLOURS[name], "ls": LINES[name]}
    ax.plot(along, mean, lw=2, label=METHOD_NAMES[name], **style)
    if name == "reference":
        ax.fill_between(along, low, high, color=COLOURS[name], alpha=0.2, lw=0)
    else:
        ax.plot(along, low, along, high, lw=1, **style)


def _limit_height(ax: Any, y: Floats) -> None:
    """A band that explodes outside the data must not flatten the rest."""
    low, high = ax.get_ylim()
    if room := 1.5 * np.ptp(y):
        ax.set_ylim(max(low, y.min() - room), min(high, y.max() + room))


def parity(run: Run) -> list[Picture]:
    """Each approximation against the reference at the probes that the verdicts use."""
    methods = {name: method for name, method in run.approximations.items() if name in COLOURS}
    if run.draws is None or not methods:
        return []
    data, scale = run.data, run.data.y_scale
    targets = min(len(data.targets), MOST_TARGETS)
    known = all(np.isfinite(method.predictive(run.probes.among[:1]).f_sd).all() for method in methods.values())
    spread, of_what = ("f_sd", "the function") if known else ("sd", "a new observation")
    figure, axes = panels(2 * targets, 2, 3.0)
    for place, x, marker in (("among", run.probes.among, "o"), ("outside", run.probes.outside, "x")):
        if not len(x):
            continue
        truth = run.draws.predictive(x)
        for name, method in methods.items():
            other = method.predictive(x)
            style = {
                "color": COLOURS[name],
                "ls": "",
                "marker": marker,
                "ms": 4,
                "alpha": 0.6,
                "mew": marker == "x",
            }
            for t in range(targets):
                gap = (other.mean - truth.mean)[:, t] / truth.sd[:, t]
                axes[2 * t].plot(scale.to_user(truth.mean)[:, t], gap, label=f"{METHOD_NAMES[name]}, {place}", **style)
                sds = (np.log10(np.maximum(scale.spread[t] * getattr(p, spread)[:, t], 1e-300)) for p in (truth, other))
                axes[2 * t + 1].plot(*sds, **style)
    for t, target in enumerate(data.targets[:targets]):
        means, sds_axis = axes[2 * t : 2 * t + 2]
        means.axhline(0, color=COLOURS["reference"], lw=1)
        means.set(xlabel=f"reference mean of {target}", ylabel="error of the mean, in predictive sds")
        corner = sds_axis.get_xlim()[0]
        sds_axis.axline((corner, corner), slope=1, color=COLOURS["reference"], lw=1)
        sds_axis.set(xlabel=f"log₁₀ reference sd of {of_what} for {target}", ylabel="log₁₀ approximate sd")
    legend(figure)
    caption = (
        "Each point is one of the inputs at which the verdicts were measured: dots among the data, crosses outside "
        "it. A perfect approximation lies on the blue lines. On the right, points below the line are overconfident."
    )
    return [picture("Point by point", figure, caption)]
