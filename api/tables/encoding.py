"""Deciding what each input column is, and turning it into the net's inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.tables.frames import as_frame, cell, named, numbers, parsed, require_columns

MAX_CATEGORIES = 50
_ROW_NAME_HEADERS = {"", "unnamed: 0", "#", "id", "index", "row", "rownames", "row.names", "row_id", "no", "no."}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?i)(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}-[01]\d$|\d{{1,2}}:\d\d|\d+[- ]{_MONTH}|{_MONTH}[- .]+\d).*"
)
_DRESSED_NUMBER = r"[-+(]?[$€£¥<>]?\s?-?\d[\d.,' ]*\s?[%$€£)]?|[-+]?\d*[.,]\d+\s?\D{1,5}"


@dataclass(frozen=True)
class Encoding:
    """How a table's columns become the net's inputs. It is saved with a run, to treat new rows alike."""

    columns: Sequence[str]  # Every column offered as an input: the order of an array of new rows.
    used: Sequence[str]
    categories: Mapping[str, Sequence[str]]

    @classmethod
    def of_model(cls, model: dict[str, Any]) -> "Encoding":
        return cls(model["columns"], model["used"], model["categories"])

    def inputs_of(self, column: str) -> list[str]:
        """A number is one input. Two categories make one indicator, and more make one each."""
        levels = self.categories.get(column)
        return [column] if levels is None else [f"{column}={level}" for level in levels[len(levels) == 2 :]]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for column in self.used for name in self.inputs_of(column))

    def encode(self, table: Any) -> Floats:
        """The inputs for each row of a table, found by name if it has names. Missing values give NaN."""
        frame = as_frame(table, "x", self.used)
        if not named(frame) and not (frame.attrs.get("lines") and set(self.used) <= set(frame.columns)):
            order = self.columns if frame.shape[1] == len(self.columns) else self.used
            if frame.shape[1] != len(order):
                raise InputError(
                    f"Rows without names need {len(self.columns)} columns ({', '.join(self.columns)}), "
                    f"not {frame.shape[1]}."
                )
            frame = frame.set_axis(list(order), axis=1)
        return np.hstack(
            [
                _indicators(frame[found], self.categories[name]) if name in self.categories else numbers(frame[[found]])
                for name, found in zip(self.used, require_columns(frame, self.used), strict=True)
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


def _keys(column: pd.Series) -> pd.Series:
    """Case, stray spaces, a full stop and Unicode's ways to write one letter make no new category."""
    return column.astype(str).str.normalize("NFKC").str.strip().str.removesuffix(".").str.casefold()


def _indicators(column: pd.Series, levels: Sequence[str]) -> Floats:
    codes = pd.Index(_keys(pd.Series(levels))).get_indexer(_keys(column))
    if len(unseen := np.flatnonzero((codes < 0) & column.notna().to_numpy())):
        raise InputError(f"{cell(column, unseen[0])}, a category that was not in training: {', '.join(levels)}.")
    return np.where(codes[:, None] < 0, np.nan, np.eye(len(levels))[codes])[:, int(len(levels) == 2) :]


def levels_of(column: pd.Series) -> list[str]:
    """The categories, each in one spelling."""
    return sorted(column.astype(str).str.strip().groupby(_keys(column).to_numpy()).min(), key=str.casefold)


def holds_row_names(column: pd.Series, first: bool) -> bool:
    """Whether a column only tells rows apart: it is headed like one, or is the first and all different words."""
    if not column.is_unique or column.isna().any():
        return column.name == ""
    values = parsed(column)
    if str(column.name).casefold() in _ROW_NAME_HEADERS:
        return column.name == "" or bool((np.isnan(values) | (values % 1 == 0)).all())
    return first and len(column) > 2 and bool(np.isnan(values).all()) and not _problem_with_text(column)


def is_categorical(column: pd.Series) -> bool:
    """False for numbers, whose stray words `numbers` will name. Text that is no category is an error."""
    present = column.notna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if 2 * (~np.isnan(parsed(column))).sum() >= present.sum():
        return False
    count = _keys(column).nunique()
    too_many = count > MAX_CATEGORIES or (count > 10 and 2 * count > present.sum())
    problem = _problem_with_text(column) or (too_many and f"and has {count} different values: too many for categories")
    if problem:
        raise InputError(f"{cell(column, int(present.argmax()))}, {problem}, or leave the column out with --drop.")
    return True


def _problem_with_text(column: pd.Series) -> str | None:
    text = column.dropna().astype(str)
    if column.dtype.kind in "mM" or text.str.fullmatch(_DATE).mean() > 0.5:
        return "which is a date or a time. Turn it into a number, such as days since the start"
    if column.dtype.kind == "c" or text.str.fullmatch(_DRESSED_NUMBER).mean() > 0.5:
        return "which is not a plain number. Remove its units and thousands separators"
    return None
