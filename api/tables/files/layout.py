"""Finding the table among a file's lines: its header, its rows, and a reason for every other line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from hyperprior.models.errors import InputError
from hyperprior.tables.files.cells import Cell, Grid, Line, is_absent, is_commented, spans
from hyperprior.tables.files.numerals import is_numeral, number, spelt
from hyperprior.tables.request import Request

_HEAD = 2000  # Lines in which a header is sought.
_SAMPLE = 15
_LABEL = re.compile(r"(?i)[#%]*\s*(columns?|fields|names|variables|header|data)\s*[:=]\s*|[#%]+\s*(?!\s|of\b)")
_RULE = re.compile(r"[-=_+:|` ]{3,}|```\w*")
_AMOUNT = re.compile(r"(?<![\w^])(?<!\w-)(?!1/)\d")  # A digit that is no part of a unit such as m2, s-1 or 1/s.


@dataclass(frozen=True)
class Layout:
    names: list[str]
    columns: list[Sequence[Cell]]
    lines: list[int]  # Of the rows. Empty rows between others keep their place.
    header: int | None
    numbered: bool  # The names are only 1, 2, 3 and so on.
    skipped: dict[str, list[int]]  # The other lines that hold anything, by what they are.
    notes: list[str]


class _Shape:
    """What the rows look like, judged from the last lines that have numbers."""

    def __init__(self, filled: list[Line]) -> None:
        numeric = list(islice((line for line in reversed(filled) if any(map(is_numeral, line.cells))), 10 * _SAMPLE))
        sample = ([line for line in numeric if not is_commented(line)] or numeric or filled[::-1])[:_SAMPLE]
        votes = defaultdict[int, float](float)
        for place, line in enumerate(sample, start=2):  # So that a few rows outvote a long preamble, or a footnote.
            votes[len(line.cells)] += max(1, sum(map(is_numeral, line.cells))) / place
        self.width = max(votes, key=lambda width: votes[width])
        rows = [line.cells for line in sample if len(line.cells) == self.width]
        present = [[cell for cell in cells if not is_absent(cell)] for cells in zip(*rows, strict=True)]
        self.numeric = [at for at, cells in enumerate(present) if 0 < len(cells) <= 2 * sum(map(is_numeral, cells))]
        self.textual = [at for at, cells in enumerate(present) if cells and at not in self.numeric]
        self.filled = sorted(sum(cell != "" for cell in row) for row in rows)[len(rows) // 2]

    def tally(self, line: Line) -> tuple[int, list[str]]:
        """Where numbers belong: how many it has, and the words that it has instead."""
        cells = [line.cells[at] for at in self.numeric if at < len(line.cells) and not is_absent(line.cells[at])]
        words = [str(cell) for cell in cells if not is_numeral(cell)]
        return len(cells) - len(words), words

    def is_row(self, line: Line) -> bool:
        numbers, words = self.tally(line)
        return numbers > 0 and not words

    def may_be_row(self, line: Line) -> bool:
        """A row with a bad cell is still a row, so that the cell is reported."""
        numbers, words = self.tally(line)
        if not words and len(line.cells) == self.width:
            return not self.numeric or numbers > 0 or all(map(is_absent, line.cells))
        return numbers >= max(1, len(words)) and 2 * len(line.cells) > self.width and not is_commented(line)


def find_layout(grid: Grid, path: Path, request: Request) -> Layout:
    filled = [line for line in grid.lines if _is_filled(line)]
    if not filled:
        raise InputError(f"{path} has no rows of data.")
    shape, notes = _Shape(filled), list(grid.notes)
    header, start = _header(filled, shape, path, request, notes)
    skipped = defaultdict[str, list[int]](list)
    for line in takewhile(lambda line: line.number < start, filled):
        if line is not header:
            skipped["comment" if is_commented(line) else "title"].append(line.number)
    rows = _rows([line for line in grid.lines if line.number >= start], header, shape, skipped)
    if not any(map(_is_filled, rows)):
        raise InputError(f"{path} has no rows of data.")
    for reason in ("units", "footnote", "commented-out row"):
        if reason in skipped:
            notes.append(f"Line {spans(skipped[reason])} of {path} was left out ({reason}).")

    names = None if header is None else _names(header, shape, request)
    if names and len(names) == shape.width - 1 > 1 and _have_row_names(rows, grid):
        names = ["", *names]
    width = len(names) if names else shape.width
    for row in rows:
        _check_width(row, width, grid.separator, path)
    padded = (row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width] for row in rows)
    kept = [
        (name, cells)
        for name, cells in zip(names or [""] * width, zip(*padded, strict=True), strict=True)
        # In a few new rows, a column may be empty by chance.
        if name or any(cell != "" for cell in cells) or (request.new_rows and not names and width <= len(request.names))
    ]
    return Layout(
        [name if names else str(position) for position, (name, _) in enumerate(kept, start=1)],
        [cells for _, cells in kept],
        [row.number for row in rows],
        header.number if header else None,
        header is None or _counts_columns(header),
        dict(skipped),
        notes,
    )


def _is_filled(line: Line) -> bool:
    return line.cells.count("") < len(line.cells)


def _text(cell: Cell) -> str:
    return " ".join(cell.split()) if isinstance(cell, str) else spelt(cell)


def _names(line: Line, shape: _Shape, request: Request) -> list[str]:
    """A header's names, without the comment mark or label before them."""
    names = [cell if isinstance(cell, str) and cell in request.names else _text(cell) for cell in line.cells]
    surplus = len(names) - shape.width
    if surplus > 0 and re.search(r"^[#%]+$|[:=]$", names[surplus - 1]):
        return names[surplus:]
    bare = names[0][label.end() :] if (label := _LABEL.match(names[0])) else ""
    return [bare, *names[1:]] if bare and bare not in names and names[0] not in request.names else names


def _header(
    filled: list[Line], shape: _Shape, path: Path, request: Request, notes: list[str]
) -> tuple[Line | None, int]:
    """The header, if there is one, and the line on which the rows start."""
    head, given = filled[:_HEAD], str(request.options.header).lower()
    named = _header_by_names(head, shape, request)
    if given.isdecimal() and not (request.borrowed and named):
        named = next((line for line in filled if line.number == int(given)), None)
        if named is None:
            raise InputError(f"--header names line {given}, but {path} has nothing there.")
    if named and (request.options.header is None or given != "none" or request.borrowed):
        return named, named.number + 1
    first = next(filter(shape.may_be_row, head), head[0])
    if request.options.header is not None:
        return None, first.number
    # The rows of a table without numbers look like its header, which is then its first full line.
    above = [line for line in head if line.number < first.number or (line is first and not shape.numeric)]
    above = [line for line in above if _could_be_header(line, shape, request)]
    if request.names and all(name.isdecimal() for name in request.names):
        above = [line for line in above if not is_commented(line)]
    if above:
        best = max(reversed(above), key=lambda line: (not is_commented(line), len(line.cells) - line.cells.count("")))
        return best, best.number + 1
    below = [line for line in head if line.number > first.number]
    if below and _is_header_of_numbers(first, below, shape, path, request):
        notes.append(f"Line {first.number} of {path} was taken as a header. If it is a row, give --header none.")
        return first, first.number + 1
    return None, first.number


def _could_be_header(line: Line, shape: _Shape, request: Request) -> bool:
    names = _names(line, shape, request)
    if all(not name or _RULE.fullmatch(name) for name in names):
        return False
    if is_commented(line) and len(names) != shape.width:
        return False
    return 2 * sum(map(bool, names)) > shape.filled


def _header_by_names(head: list[Line], shape: _Shape, request: Request) -> Line | None:
    """Of the lines that name a wanted column above the first row, the fullest. The others are titles."""
    found: list[tuple[tuple[bool, int, int, int], Line]] = []
    for line in head:
        if shape.is_row(line) and line is not head[0]:
            if len(line.cells) == shape.width and any(rank[0] for rank, _ in found):
                break
        elif count := request.names_among(names := _names(line, shape, request)):
            numbers, words = shape.tally(line)
            # A row may hold a category that is spelt like a column, such as y for yes.
            in_text_only = numbers > len(words) and not request.names_among(words) and count < len(request.names)
            if _could_be_header(line, shape, request) and not in_text_only:
                order = line.number if shape.numeric else -line.number
                fits = len(names) in (shape.width - 1, shape.width)
                found.append(((fits, count, sum(map(bool, names)), order), line))
    return max(found, key=lambda each: each[0])[1] if found else None


def _counts_columns(line: Line) -> bool:
    cells = [_text(cell) for cell in line.cells if cell != ""]
    return any(cells == [str(start + at) for at in range(len(cells))] for start in (0, 1))


def _is_header_of_numbers(first: Line, below: list[Line], shape: _Shape, path: Path, request: Request) -> bool:
    """Such as 0, 1, 2, which pandas writes above an array, or years or wavelengths that were asked for by name."""
    positions = {str(position) for position in range(1, shape.width + 1)}
    if set(request.names) - positions and set(request.names) <= set(map(_text, first.cells)):
        return True
    if not request.new_rows and not all(name.isdecimal() for name in request.names):
        return False
    if not _counts_columns(first) or (shape.width == 1 and not isinstance(first.cells[0], str)):
        return False
    rows = [line.cells for line in below[:100] if len(line.cells) == shape.width]
    fractions = [[at for at in shape.numeric if re.search("[.,]", _text(row[at]))] for row in rows]
    if shape.width == 1:
        return first.cells == ["0"] and len(rows) > 2 and all(len(str(row[0])) > 8 for row in rows)
    counts_on = [number(row[0]) for row in rows[:2]] == [number(first.cells[0]) + step for step in (1, 2)]
    if first.cells[0] == "" or shape.textual or (2 * sum(map(bool, fractions)) > len(rows) > 1 and not counts_on):
        return True
    raise InputError(
        f"Line {first.number} of {path} ({', '.join(map(_text, first.cells[:4]))}) may be a header or a row. "
        f"Say which with --header {first.number} or --header none."
    )


def _rows(lines: list[Line], header: Line | None, shape: _Shape, skipped: dict[str, list[int]]) -> list[Line]:
    """The lines below the header that are rows. The others are added to `skipped`."""
    rows: list[Line] = []
    started = False
    for line in lines:
        if reason := _why_no_row(line, header, shape, started):
            skipped[reason].append(line.number)
        elif line.cells or shape.width == 1:  # In a single column, a blank line is a missing value.
            rows.append(line)
            started = started or _is_filled(line)
    while rows and rows[-1].cells != [""] and (not _is_filled(rows[-1]) or _is_footnote(rows[-1], shape)):
        if _is_filled(last := rows.pop()):
            skipped["footnote"].insert(0, last.number)
    return rows


def _why_no_row(line: Line, header: Line | None, shape: _Shape, started: bool) -> str | None:
    if not _is_filled(line):
        return None
    if header and line.cells == header.cells and not shape.is_row(line) and shape.numeric:
        return "header again"
    if is_commented(line):
        numbers, words = shape.tally(line)
        full = len(line.cells) == shape.width
        if full and 0 in shape.textual and (numbers > 0 or not shape.numeric) and not words:
            return None  # A label such as "# 12".
        return "commented-out row" if numbers > 0 and len(words) <= 1 else "comment"
    first = line.cells[0]
    if isinstance(first, str) and _RULE.fullmatch(first) and all(_RULE.fullmatch(str(c) or "---") for c in line.cells):
        return "rule"
    return "units" if header and not started and _holds_units(line, shape) else None


def _holds_units(line: Line, shape: _Shape) -> bool:
    numbers, words = shape.tally(line)
    if numbers or not words or any(_AMOUNT.search(word) or word.startswith(("#", "=")) for word in words):
        return False
    no_labels = bool(shape.textual) and all(line.cells[at] == "" for at in shape.textual if at < len(line.cells))
    return len(words) > 1 or no_labels or words[0].startswith(("(", "["))


def _is_footnote(line: Line, shape: _Shape) -> bool:
    numbers, words = shape.tally(line)
    alone = len(line.cells) - line.cells.count("") == 1
    if shape.width == 1 or all(map(is_absent, line.cells)) or is_numeral(line.cells[0]):
        return False
    if len(line.cells) != shape.width:
        return numbers < len(words) or (not numbers and bool(shape.numeric))
    return not numbers and bool(words) and (alone or str(line.cells[0]).endswith(":"))


def _have_row_names(rows: list[Line], grid: Grid) -> bool:
    """R's `write.table` gives its row names no heading. A decimal comma that was taken to separate looks alike."""
    first = [row.cells[0] for row in rows if row.cells]
    if len(set(first)) < len(first) or all(row.cells[-1] == "" for row in rows if row.cells):
        return False
    if grid.separator == "," and not grid.quotes_its_text and all(map(is_numeral, first)):
        return first == [str(row) for row in range(1, len(first) + 1)]
    return all(str(cell).isdecimal() or not is_numeral(cell) for cell in first)


def _check_width(row: Line, width: int, separator: str | None, path: Path) -> None:
    if extra := [cell for cell in row.cells[width:] if cell != ""]:
        raise InputError(
            f"Line {row.number} of {path} has a value, {extra[0]!r}, under no column name. Quote any value that "
            "holds the separator, or describe the file with --sep and --header."
        )
    if separator == " " and 0 < len(row.cells) < width:
        raise InputError(
            f"Line {row.number} of {path} has {len(row.cells)} values for {width} columns, and spaces cannot show "
            "which are missing. Write NA for them, quote names that hold spaces, or give --sep or --header."
        )
