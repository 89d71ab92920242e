"""The figures of a PyMC model's report, drawn from the outcomes that were judged."""

from collections.abc import Mapping

import numpy as np

from hyperprior.inference.hierarchical.outcomes import Outcomes
from hyperprior.reports.figures import style
from hyperprior.reports.figures.style import Picture, legend, panels, picture
from hyperprior.reports.hierarchical.wording import METHOD_NAMES

COLOURS = style.COLOURS | {"averaged": "#332288", "map": "#C9A400", "advi": "#777777"}
_LINES = style.LINES | {"averaged": "-", "map": "-.", "advi": "-"}
_MOST_PANELS, _MOST_ENTRIES = 6, 24


def _short(name: str) -> str:
    return name if len(name) <= 40 else f"{name[:28]}…{name[-10:]}"


def hyperparameters(methods: Mapping[str, Outcomes]) -> list[Picture]:
    if "reference" not in methods or not (names := list(methods["reference"].h)):
        return []
    figure, axes = panels(min(len(names), _MOST_PANELS), 3)
    for ax, name in zip(axes, names, strict=False):
        truth = methods["reference"].h[name].ravel()
        edges = np.linspace(np.quantile(truth, 0.001), np.quantile(truth, 0.999), 41)
        ax.hist(truth, edges, density=True, color=COLOURS["reference"], alpha=0.35, label=METHOD_NAMES["reference"])
        for method, own in methods.items():
            if method != "reference" and name in own.h:
                look = {"color": COLOURS[method], "linestyle": _LINES[method], "label": METHOD_NAMES[method]}
                if np.ptp(own.h[name]):
                    ax.stairs(
                        np.histogram(own.h[name], edges[::2])[0] / own.h[name].size / (edges[2] - edges[0]),
                        edges[::2],
                        **look,
                    )
                else:
                    ax.axvline(own.h[name].flat[0], **look)
        ax.set(xlabel=_short(name), yticks=[])
    legend(figure)
    caption = "A vertical line is a method that fixes the hyperparameter. A step line is one that keeps it uncertain."
    more = f" These are the first {_MOST_PANELS} of {len(names)}." * (len(names) > _MOST_PANELS)
    return [picture("The posterior of the hyperparameters", figure, caption + more)]


def intervals(methods: Mapping[str, Outcomes]) -> list[Picture]:
    shown = {
        name: own for name, own in methods.items() if name in ("reference", "evidence", "averaged", "yours")
    } or methods
    first = next(iter(shown.values()), None)
    subjects = [(kind, name) for kind in ("named", "f") for name in getattr(first, kind, ())][:4]
    if not subjects:
        return []
    figure, axes = panels(len(subjects), 1)
    for ax, (kind, name) in zip(axes, subjects, strict=True):
        truth = np.concatenate(getattr(first, kind)[name])
        order = np.unique(np.median(truth, axis=0), return_index=True)[1]
        order = order[np.unique(np.linspace(0, len(order) - 1, _MOST_ENTRIES).round().astype(int))]
        for place, (method, own) in enumerate(shown.items()):
            if name in getattr(own, kind):
                low, middle, high = np.quantile(getattr(own, kind)[name][..., order], [0.05, 0.5, 0.95], axis=(0, 1))
                x = np.arange(len(order)) + 0.2 * (place - (len(shown) - 1) / 2)
                ax.errorbar(
                    x,
                    middle,
                    [middle - low, high - middle],
                    fmt="os^"[place % 3],
                    ms=3,
                    color=COLOURS[method],
                    label=METHOD_NAMES[method],
                )
        ax.set(
            ylabel=_short(name if kind == "named" else f"the fit to {name}"),
            xticks=[],
            xlabel="Entries, by their median",
        )
    legend(figure)
    caption = (
        f"Medians and 90% intervals of up to {_MOST_ENTRIES} different entries. The fit to an observed variable is the "
        "first parameter of its distribution that depends on a latent variable, such as its mean or probability."
    )
    return [picture("Error bars", figure, caption)]


def chains(methods: Mapping[str, Outcomes]) -> list[Picture]:
    if "reference" not in methods or not (drawn := list(methods["reference"].h.items())[:3]):
        return []
    figure, axes = panels(len(drawn), 3, 2.0)
    for ax, (name, values) in zip(axes, drawn, strict=True):
        ax.plot(values[..., 0].T, linewidth=0.4, alpha=0.7)
        ax.set(xlabel="Draw", ylabel=_short(name))
    return [picture("The chains", figure, "Each colour is a chain. They should be impossible to tell apart.")]
