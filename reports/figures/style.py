"""One look for every figure."""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from hyperprior.inference.names import REPAIRS
from hyperprior.reports.labels import relabel, stand_ins

# From the Okabe-Ito palette, which colour-blind readers can tell apart. Line styles differ too.
COLOURS = {"reference": "#0072B2", "evidence": "#D55E00", "exact": "#009E73", "yours": "#CC79A7"}
LINES = {"reference": "-", "evidence": "--", "exact": ":", "yours": "-."}
# A repair is drawn only where it is what was fitted.
COLOURS |= dict.fromkeys(REPAIRS, "#882255")
LINES |= dict.fromkeys(REPAIRS, "-")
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
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.hashsalt": "hyperprior",  # With no date either, a figure is the same file every time.
}
_NO_STAMP: Any = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SCREEN_DPI, _PRINT_DPI = 130, 300


@dataclass(frozen=True)
class Picture:
    title: str
    figure: Figure
    caption: str

    @cached_property
    def png(self) -> str:
        """For a page, in base 64."""
        return base64.b64encode(self.saved_as("png", _SCREEN_DPI)).decode()

    def saved_as(self, format: str, dpi: int = _PRINT_DPI) -> bytes:
        return _saved(self.figure, format, dpi)


class _ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook otherwise shows figures only once pyplot has been used."""
        return _saved(self, "png", 100)


def _saved(figure: Figure, format: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format=format, dpi=dpi, metadata=_NO_STAMP[format])
    return buffer.getvalue()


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
    figure = _ShownFigure(figsize=(WIDTH, rows * height + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(figure: Figure) -> None:
    """One legend above the figure, with each label once."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    figure.legend(
        list(entries.values()), list(entries), loc="outside upper center", ncols=4 if sum(map(len, entries)) < 90 else 2
    )


def name_levels(ax: Any, levels: Sequence[str]) -> str:
    """Levels that cannot be drawn are numbered. Returns their key."""
    awkward = stand_ins([{"inputs": levels}])
    labels = [f"#{at}" if level in awkward else level for at, level in enumerate(levels, start=1)]
    slanted = {"rotation": 45, "ha": "right", "fontsize": 8} if len(labels) * max(map(len, labels)) > 24 else {}
    ax.set_xticks(range(len(labels)), labels, **slanted)
    ax.set_xlim(-0.5, len(labels) - 0.5)
    return "".join(f" “{label}” is “{level}”." for label, level in zip(labels, levels, strict=True) if label != level)


def picture(title: str, figure: Figure, caption: str) -> Picture:
    return Picture(title, figure, caption + relabel(figure, _LABELS.get({})))
