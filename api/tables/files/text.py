"""Delimited text as cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from hyperprior.models.errors import InputError
from hyperprior.options import SEPARATORS
from hyperprior.tables.files.cells import Cell, Grid, Line, is_commented, spans
from hyperprior.tables.files.numerals import is_numeral
from hyperprior.tables.request import Request

_CANDIDATES = "\t;|, "  # A mark is less likely to turn up inside a value than those after it.
_NO_SEPARATOR = "\0"
_SAMPLE = 12  # Lines, from the end.
_HEAD = 1000
_LONGEST_CELL = 200  # Lines.
_FILLED_LINE = re.compile(rb"\w[^\r\n]*")
_TWO_NUMBERS = re.compile(r"[-+\d.,eE]*\d[\s;|]+[-+.]?\d[-+\d.,eE\s;|]*")
# What a separator leaves inside a cell when it is the wrong one.
_UNSPLIT = {
    "\t": re.compile(rf"{_TWO_NUMBERS.pattern}|.*[,;|]"),
    ",": _TWO_NUMBERS,
    " ": re.compile(r".*(\d[,;|]|[,;|][-+]?\d).*|[,;|]"),
}


def read_text(path: Path, request: Request) -> Grid:
    text, notes = _decoded(path, request)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"Line {line} of {path} has a NULL byte. If the file is text, name its --encoding.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    given = request.options.sep
    separator = SEPARATORS.get(given, given) if given else _separator(lines, request)
    stray: list[int] = []
    split = list(_split(lines, separator, stray))
    if not given:
        split = _split_again(split, lines, separator, request)
    if stray:
        notes.append(f"{path} has a stray quote on line {spans(stray)}, which was read as an ordinary character.")
    first = next((line.strip() for line in lines if line.strip()), "")
    return Grid(split, separator, tuple(notes), first[:1] == first[-1:] == '"' and '"NA"' not in text)


def _decoded(path: Path, request: Request) -> tuple[str, list[str]]:
    chunks, rows, size = [], 0, path.stat().st_size
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            chunks.append(chunk)
            lines = _FILLED_LINE.findall(chunk) if request.most_rows else []
            rows += len(lines)
            columns = max((max(line.count(mark) for mark in b",;\t") for line in lines[:2]), default=0)
            request.admit(path, rows, columns, size)
    raw = b"".join(chunks)
    if encoding := request.options.encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff"), []
        except (UnicodeError, LookupError) as error:
            raise InputError(f"Cannot read {path} with --encoding {encoding}: {error}.") from error
    if not raw.strip(b"\xef\xbb\xbf\xff\xfe"):
        raise InputError(f"{path} has no rows of data.")
    found = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    encoding = found.original_encoding or ""
    if found.contains_replacement_characters or not encoding.startswith(("utf", "windows-1252")):
        raise InputError(f"{path} is neither Unicode nor Windows-1252. If it is text, name its --encoding.")
    note = f"{path} is not Unicode, and was read as Windows-1252. If its names look wrong, give --encoding."
    return found.unicode_markup or "", [] if encoding.startswith("utf") else [note]


def _separator(lines: Sequence[str], request: Request) -> str:
    """The first mark that splits numbers off the last lines and, if any does, the wanted names off a header."""
    filled = [line for line in lines if line.strip()]
    if request.new_rows and len(request.names) == 1 and request.names_among(filled[:1]):
        return _NO_SEPARATOR
    with_digits = (line for line in reversed(filled) if re.search(r"\d", line))
    sample = list(islice(with_digits, _HEAD))
    sample = ([line for line in sample if line.lstrip()[0] not in "#%"] or sample)[:_SAMPLE]
    votes = [1 / place for place in range(1, len(sample) + 1)]  # The higher a line, the likelier a preamble.
    fitting = {mark: sum(compress(votes, [_splits_numbers(line, mark) for line in sample])) for mark in _CANDIDATES}
    likely = [mark for mark, count in fitting.items() if 2 * count > max(sum(votes) / 2, *fitting.values())]
    possible = [*likely, *(mark for mark, count in fitting.items() if count)] if likely else list(_CANDIDATES)
    headers = {
        mark: [line for line in filled[:_HEAD] if mark in line and request.names_among(_cells(line, mark))]
        for mark in dict.fromkeys(possible)
    }
    if "\t" in likely or fitting["\t"] > 1:
        # Only tabs can show an empty cell. But a typist lines up columns with as many as it takes.
        lines = [*(line for line in sample if "\t" in line), *headers["\t"][-1:]]
        tabs, spaces = ({len(_cells(line, mark)) for line in lines} for mark in "\t ")
        return " " if len(tabs) > 1 == len(spaces) else "\t"
    usual = [mark for mark in _CANDIDATES[:-1] if all(len(_cells(line, mark)) > 1 for line in filled[-2:])]
    return [*(mark for mark, found in headers.items() if found), *likely, *usual, _NO_SEPARATOR][0]


def _splits_numbers(line: str, mark: str) -> bool:
    cells = _cells(line, mark)[:100]
    words = [str(cell) for cell in cells if not is_numeral(cell)]
    unsplit = mark in _UNSPLIT and '"' not in line and any(map(_UNSPLIT[mark].fullmatch, words))
    return len(cells) > max(1, len(words)) and not unsplit


def _cells(line: str, separator: str) -> list[Cell]:
    return next(_split([line], separator, [])).cells


def _split(lines: Sequence[str], separator: str, stray: list[int]) -> Iterator[Line]:
    """Adds to `stray` the lines on which a quote opens and no quoted cell follows."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    index = 0
    while index < len(lines):
        line, span = lines[index], 1
        if '"' not in line:
            cells = _literal(line, separator)
        elif quoted := _quoted(lines[index : index + _LONGEST_CELL], separator):
            cells, span = quoted
        else:
            cells = _literal(line, separator)
            stray.append(index + 1)
        yield Line(index + 1, [cell.strip() for cell in cells])
        index += span


def _literal(line: str, separator: str) -> list[str]:
    cells = line.split(separator)
    if separator == " ":
        return [cell for cell in cells if cell]
    return cells if len(cells) > 1 or line.strip() else []


def _quoted(lines: Sequence[str], separator: str) -> tuple[list[str], int] | None:
    """The first record and the lines that it takes, unless its quote never closes or would swallow a row."""
    try:
        cells = next(csv.reader([lines[0] + "\n"], delimiter=separator, skipinitialspace=True))
        if not cells[-1].endswith("\n"):
            return cells, 1
        reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
        cells = next(reader)
    except csv.Error:
        return None
    first, *others = (_literal(line, separator) for line in lines[: reader.line_num])
    rows = [other for other in others if len(other) >= len(cells) and any(is_numeral(cell.strip()) for cell in other)]
    return None if rows and (len(first) >= len(cells) or len(rows) > 1) else (cells, reader.line_num)


def _split_again(split: list[Line], lines: Sequence[str], separator: str, request: Request) -> list[Line]:
    """Typed lines do not all keep to one separator. Another split is taken only if it gives the usual width."""
    last = islice((line for line in reversed(split) if any(line.cells) and not is_commented(line)), 5)
    widths = [len(line.cells) for line in last]
    width = max(widths, key=widths.count, default=0)

    def mended(line: Line) -> Line:
        text = lines[line.number - 1].strip()
        if is_commented(line):  # NumPy writes a header as it was typed, whatever separates the numbers.
            names: list[Cell] = list(re.split(r"[,;\s]+", text.lstrip("#% ")))
            if len(names) == width and request.names_among(names) > request.names_among(line.cells):
                return Line(line.number, [f"# {names[0]}", *names[1:]])
        elif separator in "\t " and len(line.cells) != width and any(line.cells):
            for cells in (_cells(text, " "), _cells(re.sub(r"\s{2,}", "\t", text), "\t")):
                if len(cells) == width:
                    return Line(line.number, cells)
        return line

    return [mended(line) for line in split]
