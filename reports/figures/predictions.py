"""Figures of what each method predicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hyperprior.inference.approximations.supplied import Tabulated
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import Approximation, Predictive
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.assumptions import family
from hyperprior.reports.figures.outcomes import outcomes
from hyperprior.reports.figures.style import COLOURS, LINES, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_SLICES = 3
_DRAWS_A_CHAIN = 1000


def drawable(run: Run) -> dict[str, Approximation]:
    """The methods that have a colour, and can predict at any input."""
    return {
        name: method.thinned(_DRAWS_A_CHAIN) if isinstance(method, Draws) else method
        for name, method in run.methods.items()
        if name in COLOURS and not isinstance(method, Tabulated)
    }


def curves(run: Run) -> list[Picture]:
    """Each method's mean and band along one input at a time, beside its uncertainty about the function."""
    data, x, methods, shown = run.data, run.problem.x, drawable(run), outcomes(run)
    if not methods:
        return []
    first = next(iter(methods.values()))
    centre, chosen = _slices(x, lambda line: first.predictive(line).mean)
    alone = x.shape[1] == 1
    columns = 2 if alone else len(chosen)
    figure, axes = panels(len(shown) * columns, columns, 3.6 if alone and len(shown) < 3 else 3.0)
    grid = np.array(axes).reshape(len(shown), -1)
    for column, i in enumerate(chosen):
        line = _line(x, centre, i, 0.25, 120)
        along = data.x_scale.to_user(line)[:, i]
        for name, method in methods.items():
            predictive = method.predictive(line)
            band = data.y_scale.to_user(np.array([predictive.mean, *map(predictive.quantile, (0.025, 0.975))]))
            for row, outcome in zip(grid, shown, strict=True):
                _band(row[column], name, along, *band[..., outcome.column])
                if alone:
                    f_sd = outcome.spread * predictive.f_sd[:, outcome.column]
                    row[1].plot(along, f_sd, color=COLOURS[name], ls=LINES[name], lw=2)
        for row, outcome in zip(grid, shown, strict=True):
            row[column].set_ylabel(outcome.name)
            if data.classes:
                row[column].set_ylim(-0.05, 1.05)
            else:
                _limit_height(row[column], outcome.observed)
            for ax in row if alone else [row[column]]:
                _mark_range(ax, data.inputs[i], along, data.x[:, i])
            if alone:
                row[0].plot(data.x[:, 0], outcome.observed, ".", color="k", ms=4, label="Data")
                row[1].set(ylabel=f"sd of {'the function for ' * (not data.classes)}{outcome.modelled}", ylim=(0, None))
    legend(figure)
    caption = f"{_bands_caption(run)} Grey marks inputs beyond the data. "
    if not alone:
        caption += _slices_caption(centre)
    elif data.classes:
        caption += "The right panel is each method's uncertainty about the probability."
    else:
        caption += "The right panel is each method's uncertainty about the function, without the noise."
    return [picture("Class probabilities" if data.classes else "Predictions", figure, caption)]


def _bands_caption(run: Run) -> str:
    model = run.summary["model"]
    if run.data.classes:
        return "Thick lines are probabilities, and bands are their 95% intervals."
    middle = "the fitted function, transformed back" if "transform" in model else "means"
    weight = f" whose {model['row_weights']} is {model['unit_weight']:.3g}" if "row_weights" in model else ""
    return f"Thick lines are {middle}, and bands hold 95% of new observations{weight}."


def noise(run: Run) -> list[Picture]:
    """Where the noise varies, each method's sd of it along the inputs that move it most."""
    data, x, methods, shown = run.data, run.problem.x, drawable(run), outcomes(run)
    if not methods or family(run.summary["model"]) != "varying":
        return []

    def level(method: Approximation, line: Floats) -> Floats:
        return method.predictive(line).as_mixture().typical_noise

    centre, chosen = _slices(x, lambda line: np.log(level(next(iter(methods.values())), line)))
    figure, axes = panels(len(shown) * len(chosen), len(chosen), 2.8)
    for column, i in enumerate(chosen):
        line = _line(x, centre, i, 0.25, 120)
        along, levels = data.x_scale.to_user(line)[:, i], {name: level(each, line) for name, each in methods.items()}
        for ax, outcome in zip(axes[column :: len(chosen)], shown, strict=True):
            for name, sd in levels.items():
                style = {"color": COLOURS[name], "ls": LINES[name], "label": METHOD_NAMES[name]}
                ax.plot(along, outcome.spread * sd[:, outcome.column], lw=2, **style)
            within = outcome.spread * max(sd[20:-20, outcome.column].max() for sd in levels.values())
            ax.set(ylabel=f"noise sd of {outcome.modelled}", ylim=(0, min(ax.get_ylim()[1], 2 * within)))
            _mark_range(ax, data.inputs[i], along, data.x[:, i])
    legend(figure)
    caption = "Each line is a method's geometric mean of the noise's sd. Grey marks inputs beyond the data. "
    return [picture("How the noise varies", figure, caption + _slices_caption(centre) * (x.shape[1] > 1))]


def _slices(x: Floats, read: Callable[[Floats], Floats]) -> tuple[int, list[int]]:
    """A central row, and the inputs that move what is `read` most from there."""
    centre = int(np.argmin((((x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)) ** 2).sum(1)))
    varying = np.flatnonzero(np.ptp(x, axis=0) > 0)[:50]
    influence = [read(_line(x, centre, i, 0.0, 9)).std(0).sum() for i in varying]
    return centre, sorted(varying[np.argsort(influence)[-_MOST_SLICES:]]) or [0]


def _slices_caption(centre: int) -> str:
    return (
        f"Each panel moves one of the most influential inputs away from a central training row (number "
        f"{centre + 1} of those used), so it may also cross gaps in the data."
    )


def _mark_range(ax: Any, name: str, along: Floats, seen: Floats) -> None:
    ax.set(xlabel=name)
    ax.margins(x=0)
    for ends in ((along[0], seen.min()), (seen.max(), along[-1])):
        ax.axvspan(*ends, color="0.93", zorder=0)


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
    shown, of_classes = outcomes(run), bool(run.data.classes)
    known = all(np.isfinite(method.predictive(run.probes.among[:1]).f_sd).all() for method in methods.values())
    spread, of_what = ("f_sd", "the function for ") if known else ("sd", "a new observation of ")
    columns = 2 if known or not of_classes else 1  # Bare probabilities have no spread to compare.
    figure, axes = panels(columns * len(shown), columns, 3.0)
    grid = np.array(axes).reshape(len(shown), columns)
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
            gaps = (other.mean - truth.mean) / (1.0 if of_classes else _width(truth))
            for row, outcome in zip(grid, shown, strict=True):
                t, label = outcome.column, f"{METHOD_NAMES[name]}, {place}"
                row[0].plot(run.data.y_scale.to_user(truth.mean)[:, t], gaps[:, t], label=label, **style)
                sds = (outcome.spread * getattr(p, spread)[:, t] for p in (truth, other))
                for ax in row[1:]:
                    ax.plot(*(np.log10(np.maximum(sd, 1e-6 if of_classes else 1e-300)) for sd in sds), **style)
    for row, outcome in zip(grid, shown, strict=True):
        row[0].axhline(0, color=COLOURS["reference"], lw=1)
        error = "error of the probability" if of_classes else "error of the mean, in predictive sds"
        row[0].set(xlabel=f"the reference's {outcome.name}", ylabel=error)
        for ax in row[1:]:
            corner = ax.get_xlim()[0]
            ax.axline((corner, corner), slope=1, color=COLOURS["reference"], lw=1)
            what = of_what * (not of_classes) + outcome.modelled
            ax.set(xlabel=f"log₁₀ reference sd of {what}", ylabel="log₁₀ approximate sd")
    legend(figure)
    caption = (
        "Each point is one of the inputs at which the verdicts were measured: dots among the data, crosses outside "
        "it. A perfect approximation lies on the blue lines."
    ) + " On the right, points below the line are overconfident." * (columns > 1)
    return [picture("Point by point", figure, caption)]


def _width(predictive: Predictive) -> Floats:
    """Its sd. Student noise may have none, and gets half its central 68%."""
    if np.isfinite(predictive.sd).all():
        return predictive.sd
    return (predictive.quantile(0.84) - predictive.quantile(0.16)) / 2
