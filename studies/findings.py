"""What a study returns. It is plain data, so a saved study can be drawn again without running it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

WOLPERT = 'David H. Wolpert, "On the Use of Evidence in Neural Networks" (1993)'
KLAMI = "Arto Klami, \"Evidence and Occam's razor\" (slides, 2004), after MacKay's textbook"


@dataclass(frozen=True)
class Claim:
    claim: str
    result: str
    verdict: str  # "holds", "overstated", "fails" or "undecided"


def holds(condition: Any, otherwise: str = "fails") -> str:
    return "holds" if condition else otherwise


@dataclass(frozen=True)
class Line:
    label: str
    x: Any
    y: Any
    style: str = "-"  # A Matplotlib format.
    se: Any = None


def histogram(label: str, values: Any, bins: int, style: str = "-") -> Line:
    heights, edges = np.histogram(values, bins, density=True)
    return Line(label, (edges[1:] + edges[:-1]) / 2, heights, style)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    log: str = ""  # The axes that are logarithmic: "x", "y" or "xy".


@dataclass(frozen=True)
class Findings:
    source: str
    claims: list[Claim]
    conclusion: str
    numbers: dict[str, Any]
    caption: str
    panels: list[Panel]
