"""Figures, tables and text for a paper, and writing them where they destroy nothing."""

import hashlib
import json
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hyperprior.inference.plain import Summary
from hyperprior.inference.record import record
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.options import FIGURE_FORMATS
from hyperprior.reports import wording
from hyperprior.runs import claims, storage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hyperprior.reports.figures.style import Picture

_LEDGER = ".hyperprior-export.json"
_LONGEST_NAME = 60


class Exportable(ABC):
    """Matplotlib is slow to import, so whatever draws is imported only when it is called."""

    @property
    @abstractmethod
    def summary(self) -> Summary: ...

    @property
    @abstractmethod
    def _doubt(self) -> str | None:
        """What must be said with every number that is taken away."""

    @abstractmethod
    def _draw(self) -> "list[Picture]": ...

    @abstractmethod
    def _tabulate(self) -> dict[str, pd.DataFrame]: ...

    @abstractmethod
    def _texts(self) -> dict[str, str]:
        """`methods.md`, and any other files of text, by name."""

    def _method_name(self, method: str) -> str:
        """For readers. Frames and CSV files keep the names that `method=` takes."""
        return wording.method_name(method, self.summary["model"])

    @cached_property
    def _pictures(self) -> "dict[str, Picture]":
        return _by_name(self._draw())

    @property
    def figures(self) -> "dict[str, Figure]":
        """Matplotlib figures by name. They are drawn once, so `export` writes any changes that you make to them."""
        self._warn()
        return {name: picture.figure for name, picture in self._pictures.items()}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Frames of numbers by name."""
        self._warn()
        return self._tabulate()

    def export(self, out: str | PathLike[str], format: str = "pdf", force: bool = False) -> Path:
        """Write each figure, each table as .csv and .tex, `captions.md`, `methods.md` and `references.bib`.

        `format` is "svg", "pdf" or "png". `force` replaces the export of another run. A file that you made or
        edited is never replaced.
        """
        from hyperprior.reports.paper import markup, methods

        if format not in FIGURE_FORMATS:
            raise InputError(f"format must be one of {', '.join(FIGURE_FORMATS)}, not {format!r}.")
        self._warn()
        texts = self._texts()
        texts["references.bib"] = methods.bibliography(texts["methods.md"], self.summary)
        texts["captions.md"] = "# Figures\n" + "".join(
            f"\n`{name}`: {markup.markdown_text(f'{picture.title}. {picture.caption} {self._doubt or ""}')}\n"
            for name, picture in self._pictures.items()
        )
        for name, table in self._tabulate().items():
            texts[f"{name}.csv"] = markup.defused(table).to_csv(index=False, lineterminator="\r\n")
            texts[f"{name}.tex"] = markup.as_latex(
                table.assign(method=table["method"].map(self._method_name)) if "method" in table else table
            )
        files = {name: text.encode() for name, text in texts.items()}
        files |= {f"{name}.{format}": picture.saved_as(format) for name, picture in self._pictures.items()}
        _write(Path(out), files, _digest(json.dumps(self.summary).encode()), force)
        return Path(out)

    def _warn(self) -> None:
        if self._doubt:
            warnings.warn(self._doubt, HyperpriorWarning, stacklevel=3)


def _by_name(pictures: "Iterable[Picture]") -> "dict[str, Picture]":
    """Names come from titles, which may hold a user's words, and are safe in any file system and in LaTeX."""
    named: dict[str, Picture] = {}
    for picture in pictures:
        words = re.findall(r"[a-z0-9]+", picture.title.replace("α", "alpha").replace("β", "beta").lower())
        name = stem = "_".join(words).removeprefix("the_")[:_LONGEST_NAME]
        number = 1
        while name in named:
            name = f"{stem}_{(number := number + 1)}"
        named[name] = picture
    return named


@record
class _Ledger:
    """What was exported to a folder. A file is ours only while it has the content that we gave it."""

    run: str
    files: list[str]  # Each one's `_entry`.


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _entry(name: str, content: bytes) -> str:
    return f"{_digest(content)} {name}"


def _read_ledger(folder: Path, run: str) -> _Ledger:
    try:
        found = json.loads((folder / _LEDGER).read_bytes())
        return _Ledger(run=str(found["run"]), files=list(map(str, found["files"])))
    except (OSError, ValueError, KeyError, TypeError):
        return _Ledger(run=run, files=[])


def _write(folder: Path, files: Mapping[str, bytes], run: str, force: bool) -> None:
    """Whatever is refused is refused before anything is written."""

    def note(entries: Iterable[str]) -> None:
        ledger = _Ledger(run=run, files=sorted(set(entries)))
        storage.write_whole(folder / _LEDGER, json.dumps(vars(ledger), indent=2).encode())

    with claims.locked(folder), storage.writing(folder):
        earlier, new = _read_ledger(folder, run), [_entry(name, content) for name, content in files.items()]
        names = {*files, *(entry.partition(" ")[2] for entry in earlier.files)}
        present = {
            path.name: _entry(path.name, path.read_bytes())
            for path in folder.iterdir()
            if path.name in names and path.is_file() and not path.is_symlink()
        }
        ours = {name: entry for name, entry in present.items() if entry in earlier.files}
        for name in files:
            if (folder / name).exists(follow_symlinks=False) and name not in ours and present.get(name) not in new:
                raise InputError(
                    f"{folder / name} is your own file, or has been edited since it was exported. Move it, or choose "
                    "another folder."
                )
        if ours and earlier.run != run:
            if not force:
                raise InputError(f"{folder} holds the export of another run. Replace it with --force.")
            for name in list(ours):
                (folder / name).unlink()
                del ours[name]
        note([*ours.values(), *new])  # First, so that after an interruption both old and new files are known.
        for name, content in files.items():
            storage.write_whole(folder / name, content)
        note([*(entry for name, entry in ours.items() if name not in files), *new])
