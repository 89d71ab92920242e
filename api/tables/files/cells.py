"""A file's cells, before anything is known of the table in them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

type Cell = str | float  # Text is stripped. A workbook's numbers stay numbers.

MISSING_WORDS = frozenset({"na", "n/a", "nan", "-nan", "null", "#n/a", "<na>", "?"})
SPREADSHEET_ERROR = re.compile(r"#[A-Z][A-Z/0_]+[!?]|Err:\d{3}|#{3,}")


class Line(NamedTuple):
    number: int  # From 1, as an editor or a spreadsheet shows it.
    cells: list[Cell]  # A blank line has none, and a line of bare separators has empty ones.


@dataclass(frozen=True)
class Grid:
    lines: list[Line]
    separator: str | None = None
    notes: tuple[str, ...] = ()
    quotes_its_text: bool = False  # As R does, so that a bare NA is no text.


def is_absent(cell: Cell) -> bool:
    return isinstance(cell, str) and (not cell or cell.lower() in MISSING_WORDS)


def is_commented(line: Line) -> bool:
    first = line.cells[0] if line.cells else ""
    if not (isinstance(first, str) and first.startswith(("#", "%"))):
        return False
    return not is_absent(first) and not (SPREADSHEET_ERROR.fullmatch(first) and first.strip("#"))


def spans(numbers: list[int], most: int = 6) -> str:
    """Rising numbers in brief, such as 1-3, 7."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    text = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs[:most])
    rest = sum(last - first + 1 for first, last in runs[most:])
    return f"{text} and {rest:,} more" if rest else text
