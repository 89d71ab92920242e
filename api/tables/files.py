"""Reading a file as people save it into a frame of named columns. The frame's index is the line in the file."""

import io
import zipfile
from collections.abc import Collection
from pathlib import Path

import clevercsv
import numpy as np
import pandas as pd

from hyperprior.models.errors import InputError

MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")
_SNIFFED_LINES = 60
_NUMBER = r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?"
_DECIMAL_COMMA = r"[-+−]?(\d{1,3}(\.\d{3})+|\d*),\d+([eE][-+]?\d+)?"


def read_table(path: Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """Delimited text, Excel or Parquet. `expected` names help to tell a header from the titles around it."""
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                return pd.read_parquet(path)
            case ".xlsx" | ".xlsm":
                cells = _sheet(path)
            case ".xls" | ".ods":
                raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
            case _:
                cells = _delimited(path.read_text(encoding="utf-8-sig"))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (ValueError, KeyError, clevercsv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    return _with_header(cells.apply(lambda column: column.str.strip()), path, expected)


def _sheet(path: Path) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    filled = {name: cells for name, cells in sheets.items() if not cells.empty}
    if len(filled) > 1:
        raise InputError(f"{path} has data on several sheets ({', '.join(filled)}). Save the one to use by itself.")
    return next(iter(filled.values()), pd.DataFrame()).rename(index=lambda line: line + 1)


def _delimited(text: str) -> pd.DataFrame:
    """Every cell as text. Short lines are padded with empty cells."""
    lines = ["" if line.lstrip().startswith("# ") or line.strip() == "#" else line for line in text.split("\n")]
    sample = [line for line in lines[: 10 * _SNIFFED_LINES] if line.strip()][:_SNIFFED_LINES]
    if not sample:
        return pd.DataFrame()
    dialect = clevercsv.Sniffer().sniff("\n".join(sample), delimiters=",;\t|")
    if dialect is None:
        raise ValueError("its separator is unclear. Save it as comma-separated CSV.")
    if dialect.delimiter or len(sample[-1].split()) == 1:
        separator = dialect.delimiter or ","
        width = 1 + max(line.count(separator) for line in lines)
    else:
        separator, width = r"\s+", max(len(line.split()) for line in lines)
    cells = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=separator,
        names=range(width),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=separator != "\t",
    )
    return cells.set_axis(np.arange(1, len(cells) + 1))


def _with_header(cells: pd.DataFrame, path: Path, expected: Collection[str]) -> pd.DataFrame:
    filled = cells != ""
    used = filled.any(axis=1)
    if used.sum() == 0:
        raise InputError(f"{path} has no rows of data.")
    cells = cells.loc[used.idxmax() : used[::-1].idxmax(), filled.any(axis=0)]
    line = _header_line(cells[used.loc[cells.index]].head(_SNIFFED_LINES), expected)
    body = cells if line is None else cells.loc[line + 1 :]
    if cells.shape[1] > 1:  # In a single column, an empty line is a missing value.
        body = body[used.loc[body.index]]
    body = body.loc[:, (body != "").any() | (line is not None and cells.loc[line] != "")]
    if body.empty:
        raise InputError(f"{path} has no rows of data.")
    names = [str(i + 1) for i in range(body.shape[1])] if line is None else cells.loc[line, body.columns].tolist()
    if "" in names[1:]:
        column = body.iloc[:, names.index("", 1)]
        first = (column != "").idxmax()
        raise InputError(f"Line {first} of {path} has a value, {column[first]!r}, under no column name.")
    body = body.mask(body.apply(lambda column: column.str.lower().isin(MISSING)))
    frame = _with_decimal_points(body.set_axis(names, axis=1), path)
    frame.attrs = {"lines": True, "header": line is not None}
    return frame


def _header_line(head: pd.DataFrame, expected: Collection[str]) -> int | None:
    """The header is among the lines of words above the first line of numbers; the others there are titles."""
    wanted = {name.strip().casefold() for name in expected if not name.isdecimal()}
    naming = head.apply(lambda column: column.str.casefold().isin(wanted)).any(axis=1)
    numeric = head.apply(lambda column: column.str.fullmatch(_NUMBER))
    words = ~numeric & ~head.apply(lambda column: column.str.lower().isin(MISSING))
    of_numbers = numeric.iloc[-3:].any()
    is_data = numeric.loc[:, of_numbers].any(axis=1) & ~words.loc[:, of_numbers].any(axis=1)
    above = head[~is_data.cummax()] if of_numbers.any() else head.iloc[:1]
    counts = (above != "").sum(axis=1)
    counts = counts[counts > (head.iloc[-1] != "").sum() / 2]
    if counts.empty:
        first = head[is_data.cummax()].head(1)
        # pandas names an array's columns 0, 1, 2 and so on.
        return (
            int(first.index[0])
            if first.values.ravel().tolist() == list(map(str, range(max(3, head.shape[1]))))
            else None
        )
    preferred = counts[naming.loc[counts.index]] if naming.loc[counts.index].any() else counts
    return int(preferred[::-1].idxmax())


def _with_decimal_points(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Read commas as decimal marks if some number can be read no other way, such as 0,25 or 1,5."""

    def matching(pattern: str) -> pd.DataFrame:
        return frame.apply(lambda column: column.str.fullmatch(pattern).fillna(False))

    commas = matching(_DECIMAL_COMMA)
    if not commas.any(axis=None) or not (commas & ~matching(r"[-+−]?[1-9]\d{0,2},\d{3}")).any(axis=None):
        return frame
    if (points := matching(r"[-+−]?\d*\.\d+")).any(axis=None):
        row, column = np.argwhere(commas.values if commas.values.sum() < points.values.sum() else points.values)[0]
        raise InputError(
            f"{path} mixes decimal commas and points: column {frame.columns[column]!r} holds "
            f"{frame.iat[row, column]!r} on line {frame.index[row]}. Use one mark, and no thousands separators."
        )
    return frame.mask(commas, frame.apply(lambda column: column.str.replace(".", "").str.replace(",", ".")))
