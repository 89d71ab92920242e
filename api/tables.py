"""Reading tables into frames, and frames into numbers."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.errors import InputError
from hyperprior.models.types import Floats

_SEPARATORS = ",;\t|"


def as_frame(table: Any, stem: str) -> pd.DataFrame:
    """A path, frame, series or array as a frame with text for names. Unnamed columns are named from `stem`."""
    if isinstance(table, str | PathLike):
        return read_table(Path(table))
    try:
        frame = pd.DataFrame(table)
    except (ValueError, TypeError) as error:
        raise InputError(f"{stem} must be a table of rows and columns: {error}") from error
    if not has_names(table):
        count = frame.shape[1]
        return frame.set_axis([stem] if count == 1 else [f"{stem}{i + 1}" for i in range(count)], axis=1)
    return _with_names(frame, list(map(str, frame.columns)))


def has_names(table: Any) -> bool:
    if isinstance(table, pd.Series):
        return table.name is not None
    if isinstance(table, pd.DataFrame):
        return not isinstance(table.columns, pd.RangeIndex)
    return isinstance(table, str | PathLike | dict)


def read_table(path: Path) -> pd.DataFrame:
    """A delimited text file, less its empty rows, the titles above its header, and any column of row names."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        separator = max(reversed(_SEPARATORS), key=lambda choice: _agreement(_rows(text, choice), choice))
        rows = _rows(text, separator)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    if len(rows) < 2:
        raise InputError(f"{path} has no rows of data under a header.")

    filled = [sum(map(bool, row)) for row in rows]
    start = next(
        i
        for i, count in enumerate(filled)
        if (count >= min(2, max(filled)) and not rows[i][0].startswith("# ")) or i == len(rows) - 1
    )
    header, body = rows[start], rows[start + 1 :]
    if all(pd.notna(pd.to_numeric(name.replace(",", "."), errors="coerce")) for name in header if name):
        raise InputError(f"{path} has no header: its first row holds numbers. Add a row of column names.")
    for number, row in enumerate(body, start=1):
        if any(row[len(header) :]) or len(row) < len(header) - header.count(""):
            raise InputError(f"Row {number} of {path} has {len(row)} values, but the header has {len(header)} names.")
    # pandas knows the usual spellings of a missing value.
    cells = io.StringIO()
    csv.writer(cells).writerows((row + [""] * len(header))[: len(header)] for row in body)
    cells.seek(0)
    frame = pd.read_csv(cells, names=range(len(header)), dtype=str)
    if separator != ",":
        frame = frame.apply(_decimal_points)
    for index, name in enumerate(header):
        if index and not name and frame[index].notna().any():
            raise InputError(f"Column {index + 1} of {path} has no name.")
    named = [index for index, name in enumerate(header) if name and not (index == 0 and name == "Unnamed: 0")]
    return _with_names(frame[named], [header[index] for index in named])


def _rows(text: str, separator: str) -> list[list[str]]:
    lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [row for row in ([cell.strip() for cell in line] for line in lines) if any(row)]


def _agreement(rows: list[list[str]], separator: str) -> tuple[float, bool]:
    """How many rows split into one and the same number of cells. On a tie, commas are taken for decimal marks."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0), separator != "," and bool(widths)


def _decimal_points(column: pd.Series) -> pd.Series:
    """Read commas as decimal marks, unless they could all be thousands separators."""
    with_comma = column[column.str.contains(",", na=False)]
    if with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+").all() or column.str.contains(".", regex=False).any():
        return column
    return column.str.replace(",", ".")


def _with_names(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {repeated[0]!r}.")
    return frame.set_axis(names, axis=1)


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """The column of that name, or else the only one that differs from it in case or spacing."""
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if column.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def require_columns(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    found = [find_column(frame, name) for name in names]
    if None in found:
        missing = names[found.index(None)]
        raise InputError(f"There is no column {missing!r}. The columns are: {', '.join(frame.columns)}.")
    return [name for name in found if name is not None]


def numbers(frame: pd.DataFrame) -> Floats:
    """The frame's values, with NaN where one is missing. Anything else that is no finite number is an error."""
    values = np.empty(frame.shape)
    for index, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "mMc":
            raise InputError(f"Column {name!r} holds {column.dtype} values. Convert it to real numbers, or remove it.")
        values[:, index] = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        if len(bad := np.flatnonzero(column.notna().to_numpy() & ~np.isfinite(values[:, index]))):
            raise InputError(
                f"Column {name!r} holds {str(column.iloc[bad[0]])!r} in row {bad[0] + 1}, which is not a finite "
                "number. Correct it, or remove the column."
            )
    return values
