"""Turning a table's columns into the net's inputs, alike for training and for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.inference.records.run import ModelRecord
from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.options import Options, as_list
from hyperprior.tables.categories import codes_of
from hyperprior.tables.request import Request
from hyperprior.tables.screening import summary_rows
from hyperprior.tables.sources import read_table
from hyperprior.tables.table import Column, Table
from hyperprior.tables.targets import weight_column


@dataclass(frozen=True)
class Encoding:
    """It is saved with a run."""

    columns: Sequence[str]  # Every column offered as an input: the order of an array of new rows.
    used: Sequence[str]
    categories: Mapping[str, Sequence[str]]
    missing: Sequence[str] = ()  # The user's own words for a missing value.
    row_weights: str | None = None  # The column that holds them.
    unit_weight: float | None = None  # Its value for a row whose precision is β.

    @classmethod
    def of_model(cls, model: ModelRecord) -> "Encoding":
        return cls(
            model.columns, model.used, model.categories, model.missing or (), model.row_weights, model.unit_weight
        )

    def inputs_of(self, column: str) -> list[str]:
        """A number is one input. Two categories make one indicator, and more make one each."""
        levels = self.categories.get(column)
        return [column] if levels is None else [f"{column}={level}" for level in levels[len(levels) == 2 :]]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for column in self.used for name in self.inputs_of(column))

    def read(self, source: Any, options: Options, most_rows: int | None = None, borrowed: bool = False) -> Table:
        """New rows, each in its place. A row of totals is emptied."""
        if self.missing:
            options = replace(options, missing=[*self.missing, *as_list(options.missing)])
        table = read_table(source, "x", Request(options, tuple(self.used), True, borrowed, most_rows))
        # Rows to predict are made up freely, so their sums mean nothing. Test rows are measured.
        if not (table.named and (totals := summary_rows(table, unlabelled_too=most_rows is not None)).any()):
            return table
        place = next(iter(table.columns.values())).places(totals)
        note = f"Among the new rows, {place} sums up the others, and gets no prediction."
        return replace(table.without(totals), notes=(*table.notes, note))

    def has_names(self, table: Table) -> bool:
        """Numbers for names count if a header gives them, or if the file has the target's column too."""
        if table.named:
            return True
        from_file = any(column.lines is not None for column in table.columns.values())
        by_position = table.header is None and len(table.columns) == len(self.columns)
        return from_file and not by_position and set(self.used) <= set(table.columns)

    def encode(self, table: Table) -> Floats:
        """The inputs for each row of a table, found by name if it has names. Missing values give NaN."""
        return self.encode_columns(self.find(table))

    def find(self, table: Table) -> dict[str, Column]:
        if self.has_names(table):
            return {name: table.require(name) for name in self.used}
        given = [column for name, column in table.columns.items() if name]
        order = self.columns if len(given) == len(self.columns) else self.used
        if len(given) != len(order):
            raise InputError(
                f"Rows without names need {len(self.columns)} columns ({', '.join(self.columns)}), not {len(given)}."
            )
        return {name: replace(column, name=name) for name, column in zip(order, given, strict=True)}

    def weights(self, table: Table) -> Floats | None:
        """Of new rows, in multiples of β, if the table has them. A row that has none gets 1."""
        if not (self.row_weights and self.unit_weight and self.has_names(table) and table.find(self.row_weights)):
            return None
        values = weight_column(self.row_weights, table).numbers
        return np.where(values > 0, values / self.unit_weight, 1.0)

    def encode_columns(self, columns: Mapping[str, Column]) -> Floats:
        return np.column_stack(
            [
                _indicators(columns[name], self.categories[name])
                if name in self.categories
                else columns[name].finite_numbers()
                for name in self.used
            ]
        )

    def decode(self, x: Floats) -> pd.DataFrame:
        """A table that encodes to x."""
        table, start = {}, 0
        for column in self.used:
            block = x[:, start : (start := start + len(self.inputs_of(column)))]
            if levels := self.categories.get(column):
                chosen = (block[:, 0] > 0.5).astype(int) if len(levels) == 2 else block.argmax(1)
            table[column] = np.array(levels)[chosen] if levels else block[:, 0]
        return pd.DataFrame(table)


def _indicators(column: Column, levels: Sequence[str]) -> Floats:
    codes = codes_of(column, levels)
    return np.where(codes[:, None] < 0, np.nan, np.eye(len(levels))[codes])[:, int(len(levels) == 2) :]
