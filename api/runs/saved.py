"""What every kind of result can do: show itself, and write its folder."""

import re
import sys
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path

from hyperprior.inference.plain import Summary
from hyperprior.models.errors import InputError
from hyperprior.reports import terminal
from hyperprior.runs import ownership, storage
from hyperprior.runs.claims import Claim, claim
from hyperprior.streams import printable

_OTHER_FORMATS = re.compile(r"\.(pdf|e?ps|svg|png|jpe?g|tiff?|gif|docx?|odt|rtf|pptx?|xlsx?|tex|md|csv|json|nc|ipynb)")


class Saved(ABC):
    folder: Path | None = None  # Where it was last saved.

    @property
    @abstractmethod
    def summary(self) -> Summary:
        """What `summary.json` holds."""

    @abstractmethod
    def _write_numbers(self, folder: Path) -> None: ...

    @abstractmethod
    def _render(self) -> str:
        """The report. Matplotlib is slow to import, so this imports it only when called."""

    def save(self, folder: str | PathLike[str], force: bool = False) -> Path:
        """Write the run folder. `force` replaces an earlier run, but never a file of the user's."""
        with claim(folder, force, models=len(self.summary.get("models", ()))) as claimed:
            return self._save(claimed)

    def _save(self, claimed: Claim) -> Path:
        """The numbers are saved before the report is drawn."""
        claimed.replace_run(self._write_numbers)
        self.report(claimed.folder / storage.REPORT)
        claimed.clear_checkpoints()
        self.folder = claimed.folder
        return claimed.folder

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the HTML report to a file. Only an earlier report, or an empty file, is replaced."""
        path = Path(path)
        if _OTHER_FORMATS.fullmatch(path.suffix.lower()):
            raise InputError(
                f"The report is HTML, so it cannot be written to {path.name}. Name a .html file, which a browser can "
                "print, or use `export` for figures and tables."
            )
        with storage.writing(path):
            free = not path.exists() or ownership.is_report(path) or (path.is_file() and not path.stat().st_size)
        if not free:
            raise InputError(f"{path} exists and is not a Hyperprior report. Move it, or choose another name.")
        storage.write_whole(path.resolve() if path.is_symlink() else path, self._render().encode())
        return path

    def __repr__(self) -> str:
        return printable(terminal.as_text(self.summary), sys.stdout)

    def _repr_html_(self) -> str:
        return terminal.as_html(self.summary)


class SummaryOnly(Saved):
    """A result whose summary holds all of it."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def summary(self) -> Summary:
        return self._summary

    def _write_numbers(self, folder: Path) -> None:
        storage.write_run(folder, None, self.summary)
