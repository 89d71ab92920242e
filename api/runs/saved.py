"""What every kind of result can do: show itself, and write its folder."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any

from hyperprior.reports import terminal
from hyperprior.runs import storage


class Saved(ABC):
    folder: Path | None = None  # Where it was last saved.

    @property
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""

    @abstractmethod
    def _write_numbers(self, folder: Path) -> None: ...

    @abstractmethod
    def _render(self) -> str:
        """The report. Matplotlib is slow to import, so this imports it only when called."""

    def save(self, folder: str | PathLike[str], force: bool = False) -> Path:
        """Write the run folder. The numbers are saved before the report is drawn."""
        folder = Path(folder)
        storage.claim(folder, force)
        self._write_numbers(folder)
        self.report(folder / storage.REPORT)
        self.folder = folder
        return folder

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the HTML report to a file."""
        storage.write_text(Path(path), self._render())
        return Path(path)

    def __repr__(self) -> str:
        return terminal.as_text(self.summary)

    def _repr_html_(self) -> str:
        return terminal.as_html(self.summary)


class SummaryOnly(Saved):
    """A result whose summary holds all of it."""

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    @property
    def summary(self) -> dict[str, Any]:
        return self._summary

    def _write_numbers(self, folder: Path) -> None:
        storage.write_run(folder, None, self.summary)
