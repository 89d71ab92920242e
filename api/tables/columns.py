"""From cells, or from an array, to typed columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hyperprior.models.types import Floats
from hyperprior.options import Options, as_list
from hyperprior.tables.files.cells import Cell, is_absent
from hyperprior.tables.files.numerals import Numerals, number, read_numerals
from hyperprior.tables.table import Column

TRUTH = {"false": 0.0, "true": 1.0}


def of_numbers(name: str, values: Floats, options: Options) -> Column:
    column = Column(name, values, np.isnan(values), np.zeros(len(values), bool))
    return column if options.missing is None else _without_missing_words(column, options)


def of_cells(
    names: Sequence[str],
    columns: Sequence[Sequence[Cell]],
    options: Options,
    lines: Sequence[int] | None = None,
    semicolons: bool = False,
) -> tuple[list[Column], list[str]]:
    """The columns, and notes on how their numbers were read."""
    numerals, places = read_numerals(columns, options.decimal, semicolons), None if lines is None else np.array(lines)
    typed, notes = [], []
    for name, cells, read in zip(names, columns, numerals, strict=True):
        column = replace(_typed(name, cells, read, options), lines=places)
        if read.doubt:
            row, why = read.doubt
            column = replace(column, doubt=f"{column.holds(row)}, {why}" + "." * (not why.endswith(",")))
        if read.assumed:
            notes.append(f"The points in {name!r} were read as decimal. If they mark thousands, give --decimal ,")
        typed.append(column)
    return typed, notes


def _typed(name: str, cells: Sequence[Cell], numerals: Numerals, options: Options) -> Column:
    given, marked = np.array(cells, object), np.zeros(len(cells), bool)
    empty, others = given == "", np.flatnonzero(np.isnan(numerals.values))
    marked[others] = [is_absent(cell) for cell in given[others]]
    column = _without_missing_words(Column(name, numerals.values, empty, marked & ~empty, given), options)
    words = given[column.is_word]
    if len(words) and all(str(word).lower() in TRUTH for word in words):
        numbers = column.numbers.copy()
        if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
            numbers[column.is_word] = [TRUTH[word.lower()] for word in words]
            return replace(column, numbers=numbers)
    return column


def _without_missing_words(column: Column, options: Options) -> Column:
    """A word that is a number, such as -999, is matched however it is spelt."""
    for word in as_list(options.missing):
        spelt_so = False if column.cells is None else column.cells == word.strip()
        column = column.without((column.numbers == number(word.strip(), ".")) | spelt_so)
    return column
