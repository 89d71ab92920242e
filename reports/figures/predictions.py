"""Figures of what each method predicts."""

from typing import Any

import numpy as np

from hyperprior.inference.approximations.supplied import Tabulated
from hyperprior.inference.posterior.classes import ClassPredictive
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.predictive import Approximation, Predictive
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.assumptions import family
from hyperprior.reports.criticism import failed
from hyperprior.reports.figures.outcomes import Outcome, outcomes
from hyperprior.reports.figures.slices import influential, slices_caption
from hyperprior.reports.figures.style import COLOURS, LINES, Picture, legend, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_POINTS, _MOST_BARS = 200, 24
_MARKERS = {"evidence": "s", "exact": "^", "yours": "D"}
_DRAWS_A_CHAIN = 1000


def drawable(run: Run) -> dict[str, Approximation]:
    """The methods that have a colour, and can predict at any input."""
    return {
        name: method.thinned(_DRAWS_A_CHAIN) if isinstance(method, Draws) else method
        for name, method in run.methods.items()
        if name in COLOURS and not isinstance(method, Tabulated)
    }


def _tabulated(run: Run) -> dict[str, Tabulated]:
    return {name: method for name, method in run.approximations.items() if isinstance(method, Tabulated)}


def _is_one_number(run: Run) -> bool:
    return len(run.columns) == 1 and not run.columns[0].levels


def curves(run: Run) -> list[Picture]:
    """Each method's mean and band along one input at a time, beside its uncertainty about the function."""
    data, methods, shown, alone = run.data, drawable(run), outcomes(run), _is_one_number(run)
    if not methods:
        return []
    first = next(iter(methods.values()))
    slices, key = influential(run, lambda line: first.predictive(line).mean), ""
    columns = 2 if alone else len(slices)
    figure, axes = panels(len(shown) * columns, columns, 3.6 if alone and len(shown) < 3 else 3.0)
    grid = np.array(axes).reshape(len(shown), -1)
    for column, cut in enumerate(slices):
        lines = {name: (cut.along, method.predictive(cut.x)) for name, method in methods.items()}
        for name, given in _tabulated(run).items() if alone else ():
            x = _spread_out(np.unique(given.x, axis=0), _MOST_POINTS)
            lines[name] = data.x_scale.to_user(x)[:, 0], given.predictive(x)
        for place, (name, (along, predictive)) in enumerate(lines.items()):
            band = _interval(run, predictive)
            for row, outcome in zip(grid, shown, strict=True):
                if cut.column.levels:
                    _bars(row[column], name, along + _dodge(place, len(lines)), *band[..., outcome.column])
                else:
                    _band(row[column], name, along, *band[..., outcome.column])
                if alone:
                    f_sd = outcome.spread * predictive.f_sd[:, outcome.column]
                    row[1].plot(along, f_sd, color=COLOURS[name], ls=LINES[name], lw=2)
        for row, outcome in zip(grid, shown, strict=True):
            levels = cut.mark(row[column])
            if alone:
                cut.mark(row[1])
                row[0].plot(data.x[:, 0], outcome.observed, ".", color="k", ms=4, label="Data")
                row[1].set(ylabel=f"sd of {'the function for ' * (not data.classes)}{outcome.modelled}", ylim=(0, None))
        key += levels
    for row, outcome in zip(grid, shown, strict=True):
        _one_scale(row[: len(slices)], outcome, bool(data.classes))
    legend(figure)
    caption = _bands_caption(run) + slices_caption(run, slices)
    if alone:
        about = "the probability" if data.classes else "the function, without the noise"
        caption += f" The right panel is each method's uncertainty about {about}."
        caption += " Yours is known only at the rows that you gave, which are joined." * bool(_tabulated(run))
    return [picture("Class probabilities" if data.classes else "Predictions", figure, caption + key)]


def row_by_row(run: Run) -> list[Picture]:
    """An approximation that is known only at some rows, beside the reference. Along one number, `curves` has it."""
    given, shown = _tabulated(run), outcomes(run)
    if not given or run.draws is None or _is_one_number(run):
        return []
    methods = {"reference": drawable(run)["reference"], **given}
    places = {"Among the data": run.probes.among, "Just outside the data": run.probes.outside}
    places = {title: _spread_out(x, _MOST_BARS) for title, x in places.items() if len(x)}
    figure, axes = panels(len(shown) * len(places), len(places), 3.2)
    for column, (title, x) in enumerate(places.items()):
        bands = {name: _interval(run, method.predictive(x)) for name, method in methods.items()}
        for ax, outcome in zip(axes[column :: len(places)], shown, strict=True):
            ranks = np.arange(len(x), dtype=np.float64)
            order = np.argsort(bands["reference"][0, :, outcome.column])
            for place, (name, band) in enumerate(bands.items()):
                _bars(ax, name, ranks + _dodge(place, len(bands)), *band[:, order, outcome.column])
            ax.set(
                title=title, xlabel="rows, in the order of the reference's prediction", ylabel=outcome.name, xticks=[]
            )
    legend(figure)
    caption = f"{_bands_caption(run, 'Dots', 'bars')} Each pair is one of the rows at which the verdicts were measured."
    return [picture("Your predictions, row by row", figure, caption)]


def _bands_caption(run: Run, lines: str = "Thick lines", bands: str = "bands") -> str:
    model = run.summary["model"]
    doubt = " The reference is not certified." * bool(run.ensemble)
    doubt += " The model check fails, so methods can agree here and all be wrong." * failed(run.summary)
    if run.data.classes:
        return f"{lines} are probabilities, and {bands} are their 95% intervals, where those are known.{doubt}"
    middle = "the fitted function, transformed back" if "transform" in model else "means"
    weight = f" whose {model['row_weights']} is {model['unit_weight']:.3g}" if "row_weights" in model else ""
    return f"{lines} are {middle}, and {bands} are 95% intervals for a new observation{weight}.{doubt}"


def noise(run: Run) -> list[Picture]:
    """Where the noise varies, each method's sd of it along the inputs that move it most."""
    methods, shown = drawable(run), outcomes(run)
    if not methods or family(run.summary["model"]) != "varying":
        return []

    def level(method: Approximation, line: Floats) -> Floats:
        return method.predictive(line).as_mixture().typical_noise

    slices, key = influential(run, lambda line: np.log(level(next(iter(methods.values())), line))), ""
    figure, axes = panels(len(shown) * len(slices), len(slices), 2.8)
    for column, cut in enumerate(slices):
        sds = {name: level(each, cut.x) for name, each in methods.items()}
        for ax, outcome in zip(axes[column :: len(slices)], shown, strict=True):
            for name, sd in sds.items():
                style = {"ls": "", "marker": _MARKERS.get(name, "o")} if cut.column.levels else {"ls": LINES[name]}
                height = outcome.spread * sd[:, outcome.column]
                ax.plot(cut.along, height, lw=2, color=COLOURS[name], label=METHOD_NAMES[name], **style)
            within = outcome.spread * max(sd[cut.within, outcome.column].max() for sd in sds.values())
            ax.set(ylabel=f"noise sd of {outcome.modelled}", ylim=(0, min(1.05 * ax.get_ylim()[1], 2 * within)))
            levels = cut.mark(ax)
        key += levels
    legend(figure)
    caption = "Each line is a method's geometric mean of the noise's sd."
    return [picture("How the noise varies", figure, caption + slices_caption(run, slices) + key)]


def _spread_out(x: Floats, most: int) -> Floats:
    return x[np.linspace(0, len(x) - 1, min(most, len(x))).round().astype(int)]


def _interval(run: Run, predictive: Predictive) -> Floats:
    """The mean and the ends of the 95% interval, in the user's units."""
    bare = isinstance(predictive, ClassPredictive) and predictive.points is None  # Probabilities, without draws.
    ends = [np.nan * predictive.mean if bare else predictive.quantile(share) for share in (0.025, 0.975)]
    return run.data.y_scale.to_user(np.array([predictive.mean, *ends]))


def _dodge(place: int, count: int) -> float:
    return (place - (count - 1) / 2) * 0.6 / count


def _band(ax: Any, name: str, along: Floats, mean: Floats, low: Floats, high: Floats) -> None:
    style = {"color": COLOURS[name], "ls": LINES[name]}
    ax.plot(along, mean, lw=2, label=METHOD_NAMES[name], **style)
    if name == "reference":
        ax.fill_between(along, low, high, color=COLOURS[name], alpha=0.2, lw=0)
    else:
        ax.plot(along, low, along, high, lw=1, **style)


def _bars(ax: Any, name: str, along: Floats, mean: Floats, low: Floats, high: Floats) -> None:
    ax.plot(along, mean, _MARKERS.get(name, "o"), color=COLOURS[name], ms=4, label=METHOD_NAMES[name])
    ax.vlines(along, low, high, color=COLOURS[name], lw=1.5)


def _one_scale(axes: Any, outcome: Outcome, of_classes: bool) -> None:
    """A band that explodes outside the data must not flatten the rest."""
    low, high = min(ax.get_ylim()[0] for ax in axes), max(ax.get_ylim()[1] for ax in axes)
    if of_classes:
        low, high = -0.05, 1.05
    elif room := 1.5 * np.ptp(outcome.observed):
        low, high = max(low, outcome.observed.min() - room), min(high, outcome.observed.max() + room)
    axes[0].set_ylabel(outcome.name)
    for ax in axes:
        ax.set_ylim(low, high)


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
            ends = ax.get_xlim()
            ax.plot(ends, ends, color=COLOURS["reference"], lw=1)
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
