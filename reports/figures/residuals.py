"""A picture for each finding of the model check."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri

from hyperprior.inference.model_check.axes import Axis
from hyperprior.inference.model_check.findings import Finding
from hyperprior.inference.model_check.noise import BINS, binned_sds
from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats, Ints
from hyperprior.reports.criticism import KIND_NAMES
from hyperprior.reports.figures.classes import reliability_curve
from hyperprior.reports.figures.style import COLOURS, Picture, legend, panels, picture

_MOST_POINTS, _MOST_BANDS, _MOST_IN_ORDER = 2000, 200, 400
_ERROR = "left-out error, in predicted sds"
_EXPECTED, _FOUND = COLOURS["reference"], COLOURS["evidence"]


def findings(run: Run, residuals: list[Residuals]) -> list[Picture]:
    by_target, pictures = {(each.target, each.of_class): each for each in residuals}, []
    for finding in run.record.model_check.findings if run.record.model_check else ():
        figure, (ax,) = panels(1, 1, 2.5)
        caption = _DRAW[finding.kind](ax, finding, by_target[finding.target, finding.of_class], run)
        legend(figure)
        pictures.append(picture(f"{KIND_NAMES[finding.kind]}: {finding.target}", figure, caption))
    return pictures


def _shown(z: Floats) -> Ints:
    """Evenly spaced rows, and the most extreme ones."""
    return np.union1d(np.arange(0, len(z), 1 + len(z) // _MOST_POINTS), np.argsort(-np.abs(z))[:20])


def _scatter(ax: Any, along: Floats, z: Floats, label: str, of_class: str | None = None) -> None:
    rows = _shown(z)
    if of_class is None:
        ax.axhspan(-1.96, 1.96, color=_EXPECTED, alpha=0.15, lw=0, label="Where the model expects 95%")
    ax.plot(along[rows], z[rows], ".", color="k", ms=4, alpha=0.7, label="Rows")
    ax.set(xlabel=label, ylabel=_ERROR if of_class is None else f"observed − P({of_class})")


def _along(ax: Any, finding: Finding, residuals: Residuals) -> Axis:
    axis = Axis.of(residuals, finding.along or ())
    label = axis.name + ", each less its mean" * (len(axis.along) == 2) if axis.along else f"predicted {finding.target}"
    _scatter(ax, axis.values, residuals.z, label, residuals.of_class)
    return axis


def _spread(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    axis = _along(ax, finding, residuals)
    bins, least = axis.bins(BINS), 0.02 * np.ptp(axis.values)
    for k, sd in enumerate(binned_sds(axis, residuals.z)):
        low, high = axis.values[bins == k].min(), axis.values[bins == k].max()
        ends = (low, high) if low < high else (low - least, high + least)
        ax.hlines([-1.96 * sd, 1.96 * sd], *ends, color=_FOUND, lw=2.5, label="The spread found")
    return "Each row is predicted as if left out. If the model had the noise right, the bars would edge the band."


def _structure(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    axis = _along(ax, finding, residuals)
    bins = axis.bins(int(np.clip(len(residuals.z) // 10, 4, 20)))
    means = (np.bincount(bins, values) / np.bincount(bins) for values in (axis.values, residuals.z))
    ax.axhline(0, color=_EXPECTED, lw=1)
    ax.plot(*means, "o-", color=_FOUND, lw=2.5, ms=4, label="Their local mean")
    return "Each row is predicted as if left out. If the fit had caught the pattern, the mean error would stay near 0."


def _quantiles(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    z = np.sort(residuals.z)
    expected, rows = ndtri((np.arange(len(z)) + 0.5) / len(z)), _shown(z)
    ax.axline((0, 0), slope=1, color=_EXPECTED, lw=1.5, label="What the model expects")
    ax.plot(expected[rows], z[rows], ".", color="k", ms=5, label="Rows, from the lowest error to the highest")
    ax.set(xlabel="expected error at that rank", ylabel=_ERROR)
    shape = {
        "skew": "A bow means skew",
        "tails": "Ends that swing away from it are heavy tails",
        "scale": "Another slope means another level of noise",
    }[finding.kind]
    return f"If the model had the noise right, the rows would follow the line. {shape}."


def _outliers(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    z = residuals.z
    _scatter(ax, np.arange(1.0, len(z) + 1), z, "row, among those used")
    worst = int(np.abs(z).argmax())
    ax.plot(worst + 1, z[worst], "o", color=_FOUND, mfc="none", ms=11, mew=2, label=f"Row {worst + 1}")
    ax.margins(y=0.1)
    return "Each row is predicted as if left out. The ring marks the one that the others explain least."


def _dependence(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    z = residuals.z[:_MOST_IN_ORDER]
    rows = np.arange(1.0, len(z) + 1)
    _scatter(ax, rows, z, "row, among those used")
    ax.plot(rows, z, color="0.5", lw=0.7, zorder=1)
    ax.axhline(0, color=_EXPECTED, lw=1)
    first = f" The first {len(z)} rows are drawn." * (len(z) < len(residuals.z))
    return f"Independent errors would cross 0 at every second step. These stay on one side for runs of rows.{first}"


def _values(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    assert run.draws
    rows, t = np.argsort(residuals.fit), run.data.targets.index(finding.target)
    rows = rows[:: 1 + len(rows) // _MOST_BANDS]
    predictive = run.draws.thinned(100).predictive(run.problem.x[rows])
    low, high = (run.data.y_scale.to_user(predictive.quantile(share))[:, t] for share in (0.025, 0.975))
    ax.fill_between(residuals.fit[rows], low, high, color=_EXPECTED, alpha=0.2, lw=0, label="95% of predictions")
    points = _shown(residuals.z)
    ax.plot(residuals.fit[points], residuals.y[points], ".", color="k", ms=4, alpha=0.7, label="Rows")
    ax.set(xlabel=f"predicted {finding.target}", ylabel=f"observed {finding.target}")
    if finding.bound is None:
        return "The rows lie on a few lines, while the model's predictions fill the whole band."
    ax.axhline(finding.bound, color=_FOUND, lw=2, label="The limit")
    return "The band crosses a limit that no row does."


def _calibration(ax: Any, finding: Finding, residuals: Residuals, run: Run) -> str:
    reliability_curve(ax, residuals.fit, residuals.y, "reference", f"P({residuals.of_class})")
    return "Each row is predicted as if left out. Honest probabilities would follow the grey line."


_DRAW: dict[str, Callable[[Any, Finding, Residuals, Run], str]] = {
    "spread": _spread,
    "structure": _structure,
    "tails": _quantiles,
    "skew": _quantiles,
    "scale": _quantiles,
    "outliers": _outliers,
    "dependence": _dependence,
    "range": _values,
    "few_values": _values,
    "calibration": _calibration,
}
