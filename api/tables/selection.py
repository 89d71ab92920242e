"""Which columns are inputs. That is settled before any row is dropped for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hyperprior.options import Options, as_list
from hyperprior.tables.categories import count_categories
from hyperprior.tables.kinds import as_categories, is_text
from hyperprior.tables.screening import is_constant, is_identifier
from hyperprior.tables.table import Column, Mask, Table

NOT_CHOSEN, ROW_NAMES, CONSTANT = "not chosen", "row names", "constant"


@dataclass(frozen=True)
class Selection:
    used: dict[str, Column]
    categorical: set[str]
    left_out: dict[str, str]  # With the reason.


def named_columns(table: Table, given: str | Sequence[str] | None) -> set[str]:
    """Names may come one at a time or joined by commas, unless that is itself a column's name."""
    names = [name for item in as_list(given) for name in ([item] if table.find(item) else item.split(","))]
    return {table.require(name).name for name in names}


def select(table: Table, options: Options, has_targets: Mask) -> Selection:
    dropped, chosen, declared = (
        named_columns(table, given) for given in (options.drop, options.inputs, options.categorical)
    )
    used, categorical, left_out = {}, set(), {}
    for name, column in table.columns.items():
        if name in dropped or (options.inputs is not None and name not in chosen):
            left_out[name] = NOT_CHOSEN
            continue
        column = column.without(~has_targets)
        if name not in chosen | declared and (reason := _why_no_input(column, has_targets, table.named)):
            left_out[name] = reason
        elif (settled := as_categories(column, table, name in declared)) is not None:
            used[name] = settled
            categorical.add(name)
        else:
            column.finite_numbers()
            used[name] = column
    if options.standardize:
        # Such a column must cost no rows: neither one that is constant, nor one that is so in the complete rows.
        for name in [name for name, column in used.items() if not varies(column, ~column.missing, name in categorical)]:
            left_out[name] = CONSTANT
            del used[name]
        if (rows := complete_rows(used, has_targets)).sum() < has_targets.sum():
            for name in [name for name, column in used.items() if not varies(column, rows, name in categorical)]:
                left_out[name] = CONSTANT
                del used[name]
    return Selection(used, categorical & set(used), left_out)


def complete_rows(columns: Mapping[str, Column], has_targets: Mask) -> Mask:
    return np.all([has_targets, *(~column.missing for column in columns.values())], axis=0)


def varies(column: Column, rows: Mask, categorical: bool) -> bool:
    """Too few rows are an error of their own, and show nothing."""
    if rows.sum() < 2:
        return True
    return count_categories(column, rows) > 1 if categorical else not is_constant(column.numbers[rows])


def _why_no_input(column: Column, rows: Mask, named: bool) -> str | None:
    if column.name == "":
        return ROW_NAMES
    if column.index:
        return "the index"
    if column.missing.all():
        return "empty"
    if (~column.missing).sum() == 1 < rows.sum() - 1:
        return "one value"
    if 2 * (~column.empty).sum() < rows.sum() and is_text(column):
        return "text in few rows"
    return "identifier" if (named or column.cells is not None) and is_identifier(column) else None
