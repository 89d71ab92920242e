"""Typed columns, whatever they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.tables.files.cells import SPREADSHEET_ERROR, spans
from hyperprior.tables.files.numerals import spelt
from hyperprior.tables.names import match_name

type Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: Floats  # NaN where a cell is no number.
    empty: Mask  # Surely missing.
    marked: Mask  # Holds a usual word for missing, such as NA. Among categories it may be one of them.
    cells: NDArray[np.object_] | None = None  # As given, unless they all came as numbers.
    lines: NDArray[np.int_] | None = None  # Of the file.
    doubt: str | None = None  # Why its numbers cannot be used.
    declared: bool = False  # Its type is categorical.
    index: bool = False  # It is a frame's index.

    @cached_property
    def missing(self) -> Mask:
        return self.empty | self.marked

    @cached_property
    def is_word(self) -> Mask:
        return ~self.missing & np.isnan(self.numbers)

    @cached_property
    def text(self) -> NDArray[np.object_]:
        cells = self.numbers if self.cells is None else self.cells
        return np.array([cell if isinstance(cell, str) else spelt(cell) for cell in cells], object)

    def without(self, rows: Mask) -> "Column":
        """The column with those rows emptied. Every row keeps its place, so that messages can name it."""
        if not rows.any():
            return self
        numbers = np.where(rows, np.nan, self.numbers)
        return replace(self, numbers=numbers, empty=self.empty | rows, marked=self.marked & ~rows)

    def holds(self, row: int) -> str:
        """The start of a message about one cell."""
        line = "" if self.lines is None else f" (line {self.lines[row]} of the file)"
        return f"Column {self.name!r} holds {self.text[row][:80]!r} in row {row + 1}{line}"

    def places(self, rows: Mask) -> str:
        numbers = np.flatnonzero(rows) + 1 if self.lines is None else self.lines[rows]
        return f"{'row' if self.lines is None else 'line'}{'s' * (len(numbers) > 1)} {spans(numbers.tolist())}"

    def refuse_spreadsheet_faults(self) -> None:
        for row in np.flatnonzero(self.is_word).tolist():
            word = self.text[row]
            if SPREADSHEET_ERROR.fullmatch(word):
                raise InputError(f"{self.holds(row)}, a spreadsheet's error. Correct it, or give --missing {word!r}.")
            if self.lines is not None and word.startswith("=") and len(word) > 1:
                raise InputError(
                    f"{self.holds(row)}, a formula without a saved value. Open the file in a spreadsheet and save it."
                )

    def finite_numbers(self) -> Floats:
        """NaN where a value is missing. Anything else that is no finite number is an error."""
        if self.doubt:
            raise InputError(self.doubt)
        if len(bad := np.flatnonzero(~self.missing & ~np.isfinite(self.numbers))):
            self.refuse_spreadsheet_faults()
            raise InputError(
                f"{self.holds(bad[0])}, which is not a finite number. Write it as one, such as -12.5. If it stands "
                f"for a missing value, give --missing {self.text[bad[0]][:80]!r}."
            )
        return self.numbers


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]
    rows: int
    named: bool  # False if the names only count the columns.
    header: int | None = None  # Its line in the file.
    skipped: Mapping[str, list[int]] = field(default_factory=dict)  # Lines that are no rows, by what they are.
    notes: tuple[str, ...] = ()
    na_is_missing: bool = False  # The file's quoting shows that NA is no text.
    missing_words: frozenset[str] = frozenset()  # Those that the file has among numbers.

    def find(self, name: str) -> Column | None:
        found = name if name in self.columns else match_name(name, list(self.columns))
        return None if found is None else self.columns[found]

    def require(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            hint = (
                f" If line {self.header} is not the header, give --header LINE or --header none." if self.header else ""
            )
            raise InputError(f"There is no column {name!r}. {self.listing()}{hint}")
        return column

    def listing(self) -> str:
        start = "The columns are" if self.named or self.header else "There is no header, so the columns are"
        names = [name for name in self.columns if name]
        return f"{start}: {', '.join(names[:50])}" + (f" and {len(names) - 50:,} more." if len(names) > 50 else ".")

    def numbers(self, names: Sequence[str]) -> Floats:
        return np.column_stack([self.require(name).finite_numbers() for name in names])

    def without(self, rows: Mask) -> "Table":
        return replace(self, columns={name: column.without(rows) for name, column in self.columns.items()})

    @property
    def empty_rows(self) -> Mask:
        """Those of a file that hold nothing at all."""
        columns = [column for column in self.columns.values() if column.lines is not None]
        return np.all([column.empty for column in columns], axis=0) if columns else np.zeros(self.rows, bool)

    def only(self, rows: Mask) -> "Table":
        def cut(column: Column) -> Column:
            cells = None if column.cells is None else column.cells[rows]
            lines = None if column.lines is None else column.lines[rows]
            numbers, empty, marked = column.numbers[rows], column.empty[rows], column.marked[rows]
            return replace(column, numbers=numbers, empty=empty, marked=marked, cells=cells, lines=lines)

        if rows.all():
            return self
        return replace(self, columns={name: cut(column) for name, column in self.columns.items()}, rows=int(rows.sum()))
