"""Whether an input column holds numbers or categories. What could be either, or is neither, is an error."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from hyperprior.models.errors import InputError
from hyperprior.tables.table import Column, Mask, Table

MAX_CATEGORIES = 50
_FEW = 12
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?i)(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}-[01]\d$|(\d+ days?,? )?\d{{1,2}}:\d\d"
    rf"|\d+[- ]{_MONTH}|{_MONTH}[- .]+\d).*"
)
_QUANTITY = re.compile(r"(?P<before>[-+−(]?[$€£¥~]?\s?-?)(?P<amount>\d[\d.,' ]*?)(?P<after>(\s?[^\d\s.,]\S{0,9})?)")
_BAND = re.compile(r"\d+ ?(\+|or more|[-–] ?\d+)|[<>≤≥]=? ?\d+")  # Such as 3+ or 18-25.


def is_text(column: Column) -> bool:
    """Whether its words are its values, rather than strays among numbers."""
    if not column.is_word.any():
        return False
    numbers = np.unique(column.numbers[~np.isnan(column.numbers)])
    if len(numbers) > _FEW or (numbers % 1 != 0).any():
        return False
    words = column.text[column.is_word]
    return 2 * len(words) > int((~column.missing).sum()) or all(map(_BAND.fullmatch, words))


def disguise(column: Column) -> str | None:
    """What most of its words are, if they are amounts in another form, and what to do about it."""
    words, present = column.text[column.is_word][:1000], (~column.missing).sum()
    if 2 * column.is_word.sum() <= present:
        return None
    if 2 * sum(bool(_DATE.fullmatch(word)) for word in words) > len(words):
        return "which is a date or a time. Turn it into a number, such as days since the start"
    found = [match for word in words if not _BAND.fullmatch(word) and (match := _QUANTITY.fullmatch(word))]
    # Codes such as 1st, 2nd or 4WD have letters close behind a whole number, and few numbers for each ending.
    endings = Counter(ending for _, ending in {(match["amount"], match["after"]) for match in found})
    amounts = [m for m in found if not (m[0].isalnum() and m["after"]) or (endings[m["after"]] > 2 and _is_unit(m))]
    if 2 * len(amounts) > len(words):
        return "which is not a plain number. Remove its units and thousands separators"
    return None


def _is_unit(quantity: re.Match[str]) -> bool:
    return quantity["after"] != "th" and not re.search(r"\d\D", quantity["after"])


def as_categories(column: Column, table: Table, declared: bool) -> Column | None:
    """The column with its missing values settled, or None if it holds numbers. `declared` is --categorical."""
    if not (declared or column.declared) and not column.is_word.any():
        return None
    column.refuse_spreadsheet_faults()
    first = int(column.is_word.argmax() if column.is_word.any() else column.missing.argmin())
    if not (declared or column.declared):
        if problem := disguise(column):
            raise InputError(
                f"{column.holds(first)}, {problem}, leave the column out with --drop, or name it in --categorical."
            )
        if not is_text(column):
            return None
    values = column.text[~column.missing]
    count = len({value.casefold() for value in values})
    free_text = count > 10 and 2 * count > len(values) and not declared
    if not column.declared and (count > MAX_CATEGORIES or free_text):
        raise InputError(
            f"{column.holds(first)}, and has {count} different values: too many for categories. "
            "Leave the column out with --drop."
        )
    return replace(column, marked=_really_missing(column, table, declared)) if column.is_word.any() else column


def _really_missing(column: Column, table: Table, declared: bool) -> Mask:
    """NA may be North America, and Na sodium. A frame has its own way to say missing, so there words are words."""
    if column.lines is None:
        return np.zeros_like(column.marked)
    unsure = column.marked & np.array([word.lower() == "na" for word in column.text])
    if declared or not unsure.any():
        return column.marked & ~unsure
    like_codes = all(len(word) == 2 for word in column.text[column.is_word])
    for row in np.flatnonzero(unsure).tolist():
        word = column.text[row]
        if not ((table.na_is_missing and word == "NA") or (word in table.missing_words and not like_codes)):
            raise InputError(
                f"{column.holds(row)}, which may be a category or a missing value. Say which with "
                f"--categorical {column.name!r} or --missing {word}."
            )
    return column.marked
