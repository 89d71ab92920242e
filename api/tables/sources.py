"""Any file, frame or array as a table of typed columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hyperprior.models.errors import InputError
from hyperprior.tables.columns import of_cells, of_numbers
from hyperprior.tables.files.cells import Cell
from hyperprior.tables.files.layout import find_layout
from hyperprior.tables.names import match_name
from hyperprior.tables.request import Request
from hyperprior.tables.table import Column, Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(source: Any, stem: str, request: Request) -> Table:
    """Columns without names are called after `stem`: x, or x1, x2 and so on."""
    if isinstance(source, str | PathLike):
        try:
            return _of_file(Path(source), stem, request)
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error
    if type(source) is np.ndarray and source.dtype.kind in "iuf" and source.ndim in (1, 2):
        values = np.array(np.atleast_2d(source.T), float, order="C")
        names = _counted(stem, len(values))
        columns = [of_numbers(name, each, request.options) for name, each in zip(names, values, strict=True)]
        return Table(_by_name(columns), len(source), named=False)
    try:
        frame = _as_pandas(source, request)
    except (ValueError, TypeError) as error:
        raise InputError(f"{stem} must be a table of rows and columns: {error}") from error
    return _of_frame(frame, stem, request)


def refuse_other_order(X: Any, y: Any) -> None:
    """Rows are paired by position, which is wrong if labels say otherwise. Either could be what was meant."""
    left, right = _row_labels(X), _row_labels(y)
    if left is None or right is None or len(left) != len(right) or left.equals(right):
        return
    if left.isin(right).all() and right.isin(left).all():
        raise InputError(
            "X and y have the same index in different orders. Give y.loc[X.index] to pair their rows by label, "
            "or y.to_numpy() to pair them by position."
        )


def _row_labels(source: Any) -> pd.Index | None:
    if isinstance(source, pd.DataFrame | pd.Series):
        return source.index
    return source.indexes.get(next(iter(source.dims), None)) if _is_xarray(source) else None


def _is_xarray(source: Any) -> bool:
    return hasattr(source, "dims") and hasattr(source, "indexes")


def _of_file(path: Path, stem: str, request: Request) -> Table:
    if path.suffix.lower() in (".parquet", ".pq"):
        return _of_parquet(path, stem, request)
    if path.suffix.lower() in _WORKBOOKS:
        from hyperprior.tables.files.workbooks import read_workbook

        grid = read_workbook(path, request)
    else:
        from hyperprior.tables.files.text import read_text

        grid = read_text(path, request)
    layout = find_layout(grid, path, request)
    # Only a first column, of row names, goes without a name.
    names = [name or (f"column {at + 1}" if at else "") for at, name in enumerate(layout.names)]
    typed, notes = of_cells(names, layout.columns, request.options, layout.lines, grid.separator == ";")
    columns = []
    for column, given in zip(typed, layout.names, strict=True):
        if column.name == given:
            columns.append(column)
        elif np.isnan(column.numbers).all():
            notes.append(f"The remarks in {column.name} of {path}, which has no name, were left out.")
        else:
            row = int(np.isnan(column.numbers).argmin())
            raise InputError(
                f"Line {layout.lines[row]} of {path} has a value, {column.text[row]!r}, under no column name. "
                f"Name {column.name}, or give the header's line with --header."
            )
    return Table(
        _by_name(columns),
        len(layout.lines),
        not layout.numbered,
        layout.header,
        layout.skipped,
        (*layout.notes, *notes),
        grid.quotes_its_text,
        frozenset(
            word for each in columns if each.marked.any() and not each.is_word.any() for word in each.text[each.marked]
        ),
    )


def _of_parquet(path: Path, stem: str, request: Request) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        if path.is_file():
            metadata = parquet.read_metadata(path)
            request.admit(path, metadata.num_rows, metadata.num_columns)
        frame = pd.read_parquet(path)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    # In a file, an index of numbers is a column like any other, as it would be in a CSV file.
    index = frame.index
    levels = [name for name in index.names if name and index.get_level_values(name).dtype.kind in "biuf"]
    levels = [name for name in levels if name not in frame.columns]
    return _of_frame(frame.reset_index(levels) if levels else frame, stem, request)


def _as_pandas(source: Any, request: Request) -> pd.DataFrame:
    if _is_xarray(source):
        source = source.to_dataframe() if hasattr(source, "data_vars") else source.to_pandas()
    elif not isinstance(source, pd.DataFrame | pd.Series | np.ndarray | Mapping | list | tuple):
        import narwhals as nw

        wrapped = nw.from_native(source, pass_through=True, allow_series=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
        if isinstance(wrapped, nw.DataFrame | nw.Series):
            source = wrapped.to_pandas()
        if isinstance(wrapped, nw.Series) and not wrapped.name:
            source = source.rename(None)
    if isinstance(source, pd.Series) and request.new_rows and source.index.inferred_type == "string":
        labels = list(source.index)
        if any(match_name(name, labels) for name in request.names) and source.name not in request.names:
            source = source.to_dict()
    if isinstance(source, Mapping):
        one_row = source and all(np.ndim(value) == 0 for value in source.values())
        source = [dict(source)] if one_row else dict(source)
    return source if isinstance(source, pd.DataFrame) else pd.DataFrame(source)


def _of_frame(frame: pd.DataFrame, stem: str, request: Request) -> Table:
    named = list(frame.columns) != list(range(frame.shape[1]))
    names = [str(name).strip() for name in frame.columns] if named else _counted(stem, frame.shape[1])
    columns = [_of_series(name, series, request) for name, (_, series) in zip(names, frame.items(), strict=True)]
    for level, name in enumerate(frame.index.names if named else ()):
        if name is not None and str(name) not in names:
            series = pd.Series(frame.index.get_level_values(level))
            columns.append(replace(_of_series(str(name), series, request), index=True))
    return Table(_by_name(columns), len(frame), named)


def _of_series(name: str, series: pd.Series, request: Request) -> Column:
    if series.dtype.kind in "biuf":
        column = of_numbers(name, series.to_numpy(float, na_value=np.nan), request.options)
        if series.dtype.kind != "b":
            return column
        return replace(column, cells=np.array(["False", "True"], object)[(column.numbers > 0).astype(int)])
    cells = ["" if absent else _cell(value) for value, absent in zip(series, series.isna(), strict=True)]
    (column,), _ = of_cells([name], [cells], request.options)
    return replace(column, declared=isinstance(series.dtype, pd.CategoricalDtype))


def _cell(value: object) -> Cell:
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else str(value).strip()


def _counted(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{position}" for position in range(1, count + 1)]


def _by_name(columns: Sequence[Column]) -> dict[str, Column]:
    if repeated := [name for name, times in Counter(column.name for column in columns).items() if times > 1]:
        raise InputError(f"More than one column is named {repeated[0]!r}.")
    return {column.name: column for column in columns}
