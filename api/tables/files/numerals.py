"""Numbers as people write them, and which mark is the decimal one."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hyperprior.models.types import Floats
from hyperprior.tables.files.cells import Cell

_NUMERAL = re.compile(r"[-+]?(([1-9]\d{0,2}([,']\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_TYPOGRAPHY = {"−": "-", "–": "-", "－": "-", "．": "."} | dict.fromkeys("’\u00a0\u2009\u202f", "'")
_AS_POINTS = {".": str.maketrans(_TYPOGRAPHY), ",": str.maketrans(_TYPOGRAPHY | {",": ".", ".": ","})}
_PLAIN = re.compile(r"[-+0-9.eE]*")
_COMMA_IN_NUMBER = re.compile(r",\d")


@dataclass(frozen=True, eq=False)
class Numerals:
    values: Floats  # NaN where a cell is no number.
    doubt: tuple[int, str] | None = None  # A row that can be read two ways, and why: an error if the column is used.
    assumed: bool = False  # Its points could all be thousands separators, and nothing shows that they are not.


def number(cell: Cell, decimal: str = ".") -> float:
    if not isinstance(cell, str):
        return cell
    text = cell.translate(_AS_POINTS[decimal])
    if not _NUMERAL.fullmatch(text) or cell.endswith(","):
        return math.nan
    return float(text.replace(",", "").replace("'", ""))


def is_numeral(cell: Cell) -> bool:
    return not (math.isnan(number(cell)) and math.isnan(number(cell, ",")))


def spelt(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def read_numerals(columns: Sequence[Sequence[Cell]], decimal: str | None, semicolons: bool) -> list[Numerals]:
    """A column's own cells settle its decimal mark. Where they cannot, the other columns may."""
    if decimal or not (semicolons or any(_COMMA_IN_NUMBER.search(_text_of(cells)) for cells in columns)):
        return [Numerals(_numbers(cells, decimal or ".")) for cells in columns]
    readings = [_TwoWays(cells) for cells in columns]
    marks = {mark for reading in readings for mark in reading.marks}
    grouped = any(reading.grouped for reading in readings)
    return [reading.settled(marks, grouped, semicolons) for reading in readings]


def _text_of(cells: Sequence[Cell]) -> str:
    return "".join([cell for cell in cells if isinstance(cell, str)])


def _numbers(cells: Sequence[Cell], decimal: str) -> Floats:
    if decimal == "." and _PLAIN.fullmatch(_text_of(cells)):
        with suppress(ValueError):
            return np.array([math.nan if cell == "" else float(cell) for cell in cells], float)
    return np.array([number(cell, decimal) for cell in cells], float)


class _TwoWays:
    """A column read with either decimal mark."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells, self.values = cells, {mark: _numbers(cells, mark) for mark in ".,"}
        point, comma = self.values.values()
        self.only = {".": ~np.isnan(point) & np.isnan(comma), ",": np.isnan(point) & ~np.isnan(comma)}
        self.either = np.flatnonzero(~np.isnan(point) & ~np.isnan(comma) & (point != comma)).tolist()  # Such as 1.200.
        self.integers = bool((point == comma).any())
        # A few numerals among words, such as section numbers, show nothing.
        numeric = 2 * (~np.isnan(point) | ~np.isnan(comma)).sum() > sum(cell != "" for cell in cells)
        self.marks = {mark for mark, rows in self.only.items() if numeric and rows.any()}
        self.grouped = any(
            other in str(cells[row])
            for mark, other in (".,", ",.")
            if mark in self.marks
            for row in np.flatnonzero(self.only[mark]).tolist()
        )

    def settled(self, marks_of_table: set[str], grouped: bool, semicolons: bool) -> Numerals:
        if len(self.marks) == 2:
            rare, common = sorted(".,", key=lambda mark: self.only[mark].sum())
            values = np.where(self.only[rare], self.values[rare], self.values[common])
            return Numerals(values, (int(self.only[rare].argmax()), "so it mixes decimal commas and points"))
        marks = self.marks or marks_of_table
        mark = "," if marks == {","} else "."
        doubtful = [row for row in self.either if len(marks) > 1 or not (grouped or mark in str(self.cells[row]))]
        open_points = semicolons and mark == "." and not self.marks and len(self.either) > 0
        if open_points and self.integers and not doubtful:
            # Whoever writes 1.200 for 1.2 would not write 950 beside it.
            doubtful = [row for row in self.either if not marks or str(self.cells[row]).endswith("0")]
        if doubtful:
            why = "which may have a decimal mark or a thousands separator. Say which with --decimal . or --decimal ,"
            return Numerals(self.values[mark], (doubtful[0], why))
        return Numerals(self.values[mark], assumed=open_points and not marks)
