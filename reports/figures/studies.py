"""The figure of a study, from its summary alone."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker

from hyperprior.inference.plain import Summary
from hyperprior.reports.figures.style import Picture, panels, picture
from hyperprior.reports.wording import METHOD_NAMES, QUESTION_NAMES


def figure(summary: Summary) -> Picture:
    drawn = _curves(summary["panels"]) if summary["panels"] else _map(summary["numbers"]["checks"])
    return picture("The figure", drawn, summary["caption"])


def _curves(described: list[dict[str, Any]]) -> Any:
    drawn, axes = panels(len(described), 2, height=3.2)
    for ax, panel in zip(axes, described, strict=True):
        for line in panel["lines"]:
            ax.errorbar(line["x"], line["y"], line["se"], fmt=line["style"], label=line["label"], markersize=5)
        ax.set(title=panel["title"], xlabel=panel["x_label"], ylabel=panel["y_label"])
        for name in panel["log"]:
            ax.set(**{f"{name}scale": "log"})
            axis, (low, high) = getattr(ax, f"{name}axis"), getattr(ax, f"get_{name}lim")()
            axis.set_major_locator(ticker.LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(ticker.NullFormatter())
        entries = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
        ax.legend(entries.values(), entries, fontsize=9)
    return drawn


def _map(checks: list[dict[str, Any]]) -> Any:
    """A panel for each question and method. Within it, widths run up, and rows across within each noise level."""
    table = pd.DataFrame(
        check["cell"]
        | {"method": method, "question": question, "agrees": verdict == "agrees", "decided": verdict != "undecided"}
        | {"doubt": not check["log_evidence_certified" if question == "log_evidence" else "certified"]}
        for check in checks
        for method, verdicts in check["verdicts"].items()
        for question, verdict in verdicts.items()
    )
    methods, colours = list(dict.fromkeys(table["method"])), colormaps["RdYlBu"].with_extremes(bad="#DDDDDD")
    drawn, axes = panels(len(QUESTION_NAMES) * len(methods), len(methods), height=1.35)
    for ax, (row, column) in zip(axes, np.ndindex(len(QUESTION_NAMES), len(methods)), strict=True):
        question, method = list(QUESTION_NAMES)[row], methods[column]
        own = table[(table["question"] == question) & (table["method"] == method)]
        ax.set_title(METHOD_NAMES[method] if row == 0 else "")
        if own.empty:
            ax.set_axis_off()
            continue
        agrees, decided, doubt = (
            own.pivot_table(key, "width", ["noise", "rows"], "sum").astype(float)
            for key in ("agrees", "decided", "doubt")
        )
        ax.imshow(agrees / decided, cmap=colours, vmin=-0.2, vmax=1.2, origin="lower", aspect="auto")
        for (i, j), count in np.ndenumerate(agrees):
            ax.text(j, i, f"{count:.0f}", ha="center", va="center_baseline", fontsize=8)
        ax.plot(*(np.argwhere(doubt.to_numpy() > 0)[:, ::-1] + 0.3).T, "k.", markersize=3)
        noises, rows = agrees.columns.levels
        for edge in range(1, len(noises)):
            ax.axvline(edge * len(rows) - 0.5, color="white", linewidth=2)
        labels = [f"{m}\n{noise:g}" if m == rows[len(rows) // 2] else str(m) for noise, m in agrees.columns]
        ax.set_xticks(range(len(labels)), labels, fontsize=7)
        ax.set_yticks(range(len(agrees)), agrees.index, fontsize=8)
        ax.set_ylabel(f"{QUESTION_NAMES[question]}\nunits" if column == 0 else "", fontsize=9)
        ax.tick_params(length=0)
    drawn.supxlabel("rows, within each noise sd", fontsize=10)
    return drawn
