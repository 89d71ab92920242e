"""Frames of whatever the user gave, their columns by name, and those columns as numbers."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats
from hyperprior.tables.files import read_table


def as_frame(table: Any, stem: str, expected: Collection[str] = ()) -> pd.DataFrame:
    """A path, frame, series or array as a frame with text for names. `named` says whether it had any."""
    if isinstance(table, str | PathLike):
        table = read_table(Path(table), expected)
    try:
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    except (ValueError, TypeError) as error:
        raise InputError(f"{stem} must be a table of rows and columns: {error}") from error
    names, count = [str(name).strip() for name in frame.columns], frame.shape[1]
    positional = list(frame.columns) == list(range(count))
    if positional:
        names = [stem] if count == 1 else [f"{stem}{i + 1}" for i in range(count)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column is named {repeated[0]!r}.")
    frame = frame.set_axis(names, axis=1)
    frame.attrs = {"header": not positional} | frame.attrs
    return frame


def named(frame: pd.DataFrame) -> bool:
    return bool(frame.attrs["header"])


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """The column of that name, or else the only one that differs from it in case, spaces or underscores."""
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if _words(column) == _words(name)]
    return alike[0] if len(alike) == 1 else None


def _words(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()


def require_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    found = [find_column(frame, name) for name in names]
    if None in found:
        raise InputError(f"There is no column {names[found.index(None)]!r}. {listing(frame)}")
    return [name for name in found if name is not None]


def listing(frame: pd.DataFrame) -> str:
    start = "The columns are" if frame.attrs.get("header", True) else "There is no header, so the columns are"
    return f"{start}: {', '.join(name for name in frame.columns if name)}."


def cell(column: pd.Series, position: int) -> str:
    """Where a value is, for a message."""
    line = f" (line {column.index[position]} of the file)" if column.attrs.get("lines") else ""
    return f"Column {column.name!r} holds {str(column.iloc[position])!r} in row {position + 1}{line}"


def parsed(column: pd.Series) -> Floats:
    """The column's numbers, with NaN for whatever is not one."""
    if column.dtype.kind in "mMc":
        return np.full(len(column), np.nan)
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype(str).str.strip().str.replace("−", "-")
    # NumPy's conversion rounds correctly, and pandas's need not.
    return text.where(pd.to_numeric(text, errors="coerce").notna()).to_numpy(object, na_value=np.nan).astype(float)


def numbers(frame: pd.DataFrame) -> Floats:
    """The frame's values, with NaN where one is missing. Anything else that is no finite number is an error."""
    values = np.empty(frame.shape)
    for index, (_, column) in enumerate(frame.items()):
        values[:, index] = parsed(column)
        if len(bad := np.flatnonzero(column.notna().to_numpy() & ~np.isfinite(values[:, index]))):
            raise InputError(f"{cell(column, bad[0])}, which is not a finite number. Correct it, or leave it empty.")
    return values
