"""A spreadsheet's sheet as cells."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from hyperprior.models.errors import InputError
from hyperprior.tables.files.cells import Cell, Grid, Line
from hyperprior.tables.files.numerals import is_numeral
from hyperprior.tables.names import match_name
from hyperprior.tables.request import Request

_HEAD = 200
_FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f [^>]*/>)(<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, request: Request) -> Grid:
    suffix = path.suffix.lower()
    try:
        uncomputed = suffix in (".xlsx", ".xlsm") and _scan(path, request)
        with CalamineWorkbook.from_path(path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            named = _named_sheet(names, path, request)
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods")
                for name in ([named] if named else names)
            ]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    sheets = [sheet for sheet in sheets if sheet.start is not None]
    if not sheets:
        return Grid([])
    sheet = _sheet_with_table(sheets, path, request)
    request.admit(path, sheet.height, sheet.width)
    rows = _rows(sheet)
    if uncomputed:
        _show_formulas(rows, path, sheet.name)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if suffix != ".ods" else ():
        for row in rows[top + 1 : bottom + 1]:  # A cell merged downwards holds for each of its rows.
            row[left : left + 1] = rows[top][left : left + 1]
    others = ", ".join(repr(other.name) for other in sheets if other is not sheet)
    note = f"Sheet {sheet.name!r} of {path} was read, and not {others}. Choose another with --sheet."
    return Grid([Line(number, row) for number, row in enumerate(rows, start=1)], notes=(note,) if others else ())


def _scan(path: Path, request: Request) -> bool:
    """Refuse an oversize sheet, which calamine would load whole. True if a formula may lack its value."""
    uncomputed = False
    with zipfile.ZipFile(path) as archive:
        for member in [name for name in archive.namelist() if name.startswith("xl/worksheets/")]:
            rows = 0
            with archive.open(member) as file:
                while chunk := file.read(2**22):
                    rows += chunk.count(b"</c></row>")
                    if request.options.sheet is None:
                        request.admit(path, rows)
                    uncomputed = uncomputed or bool(_FORMULA_WITHOUT_VALUE.search(chunk))
    return uncomputed


def _named_sheet(names: list[str], path: Path, request: Request) -> str | None:
    if request.options.sheet is None:
        return None
    wanted = str(request.options.sheet)
    found = match_name(wanted, names) or {str(number): name for number, name in enumerate(names, start=1)}.get(wanted)
    if found is None and not request.borrowed:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are: {', '.join(names)}.")
    return found


def _sheet_with_table(sheets: list[CalamineSheet], path: Path, request: Request) -> CalamineSheet:
    """The only one with numbers under the wanted names, or else the only one with numbers."""

    def promise(sheet: CalamineSheet) -> tuple[bool, bool]:
        rows = _rows(sheet, _HEAD)
        numbers = [any(map(is_numeral, row)) for row in rows]
        headed = any(request.names_among(row) and any(numbers[index + 1 :]) for index, row in enumerate(rows))
        return headed, sum(numbers) > 1

    promises = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, each in zip(sheets, promises, strict=True) if each == max(promises)]
    if len(best) > 1:
        names = ", ".join(sheet.name for sheet in best)
        raise InputError(f"{path} has data on several sheets ({names}). Choose one with --sheet.")
    return best[0]


def _rows(sheet: CalamineSheet, most: int | None = None) -> list[list[Cell]]:
    return [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)]


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return value.value if isinstance(value, CellError) else str(value).strip()


def _show_formulas(rows: list[list[Cell]], path: Path, sheet: str) -> None:
    """Calamine gives a formula that was never computed as an empty cell, which would pass for a missing value."""
    import openpyxl

    with path.open("rb") as one, path.open("rb") as other:
        formulas = openpyxl.load_workbook(one, read_only=True)[sheet]
        values = openpyxl.load_workbook(other, read_only=True, data_only=True)[sheet]
        for row, written, saved in zip(rows, formulas.iter_rows(), values.iter_rows(), strict=False):
            for index, (formula, value) in enumerate(zip(written[: len(row)], saved, strict=False)):
                if formula.data_type == "f" and value.value is None and value.data_type == "n":
                    row[index] = formula.value if isinstance(formula.value, str) else "=…"
