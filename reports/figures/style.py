"""One look for every figure."""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from hyperprior.reports.labels import relabel, stand_ins

# From the Okabe-Ito palette, which colour-blind readers can tell apart. Line styles differ too.
COLOURS = {"reference": "#0072B2", "evidence": "#D55E00", "exact": "#009E73", "yours": "#CC79A7"}
LINES = {"reference": "-", "evidence": "--", "exact": ":", "yours": "-."}
OTHER_COLOURS = [
    "#332288",
    "#C9A400",
    "#777777",
    "#882255",
    "#56B4E9",
    "#999933",
    "#663300",
    "#BBBBBB",
]  # For chains and modes.
WIDTH = 10.0
MOST_TARGETS = 4

_LABELS = ContextVar[Mapping[str, str]]("labels")
_RC: Any = {
    "text.parse_math": False,  # A column named $x$ stays that.
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={OTHER_COLOURS})",
    "axes.titlesize": 10,
    "font.size": 10,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Picture:
    title: str
    png: str  # In base 64.
    caption: str


@contextmanager
def house_style(models: Sequence[Mapping[str, Any]] = ()) -> Iterator[None]:
    """`models` are the summaries of those whose names will be drawn."""
    with mpl.rc_context(_RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # ArviZ lays out names before they are replaced.
        token = _LABELS.set(stand_ins(models))
        try:
            yield
        finally:
            _LABELS.reset(token)


def panels(count: int, columns: int, height: float = 2.6) -> tuple[Figure, list[Any]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(figure: Figure) -> None:
    """One legend above the figure, with each label once."""
    entries = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        list(entries.values()), list(entries), loc="outside upper center", ncols=4 if sum(map(len, entries)) < 90 else 2
    )


def picture(title: str, figure: Figure, caption: str) -> Picture:
    caption += relabel(figure, _LABELS.get({}))
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return Picture(title, base64.b64encode(buffer.getvalue()).decode(), caption)
