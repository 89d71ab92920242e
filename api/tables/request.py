"""What a reader is told about a table before it opens it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hyperprior.models.errors import InputError
from hyperprior.options import Options
from hyperprior.tables.names import name_key

_MOST_BYTES = 500_000_000


@dataclass(frozen=True)
class Request:
    options: Options
    names: tuple[str, ...] = ()  # Columns that will be asked for. They tell a header from the lines around it.
    new_rows: bool = False  # Whether these are rows to predict, which may have a single column.
    borrowed: bool = False  # The options describe another file, so this one's own header and sheets come first.
    most_rows: int | None = None
    most_columns: int | None = None

    @cached_property
    def _keys(self) -> set[str]:
        return {name_key(name) for name in self.names if not name.isdecimal()}

    def names_among(self, cells: Iterable[object]) -> int:
        return len(self._keys.intersection(name_key(cell) for cell in cells if isinstance(cell, str)))

    def admit(self, path: Path, rows: int = 0, columns: int = 0, size: int = 0) -> None:
        """Refuse a file that no job could use. The counts are rough, so close calls wait for the exact limits."""
        if self.most_rows is None:
            return
        if rows > 2 * self.most_rows:
            remedy = "`predict` takes any number" if self.new_rows else "Use a sample of them"
            raise InputError(f"{path} has {rows:,} rows or more; the limit is {self.most_rows:,}. {remedy}.")
        if self.most_columns and columns > 2 * self.most_columns:
            raise InputError(
                f"{path} has {columns:,} columns; the limit is {self.most_columns:,} weights. Choose with --inputs."
            )
        if size > _MOST_BYTES:
            raise InputError(
                f"{path} is past the limit of {_MOST_BYTES // 10**6} MB. Save only the columns to use, or use Parquet."
            )
