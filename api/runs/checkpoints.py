"""Finished stages of an unfinished job, so that the same command can take it up again."""

import hashlib
import io
import json
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperprior.inference.run import Run
from hyperprior.inference.sweep import Store
from hyperprior.models.data import Data
from hyperprior.models.errors import HyperpriorWarning
from hyperprior.runs import storage
from hyperprior.runs.ownership import is_real_folder
from hyperprior.runs.tree import from_tree, to_tree

_PREFIX, _CHECK_DIGITS = "unfinished-", 8
_WRITTEN = "written-summary"


def fingerprint(description: Any, data: Iterable[Data]) -> str:
    """Equal only for jobs that would give the same numbers: the same command, versions and data."""
    digest = hashlib.sha256(json.dumps(description, default=str).encode())
    for each in data:
        for array in (each.x, each.y, each.test_x, each.test_y, each.row_weights, each.test_weights):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:16]


def _check_digits(content: bytes) -> str:
    return f"{zlib.crc32(content):0{_CHECK_DIGITS}x}"


def unfinished_name(key: str) -> str:
    """For the checkpoints of the job with this fingerprint. Its check digits tell it from any folder of the user's."""
    return _PREFIX + key + _check_digits(f"hyperprior {key}".encode(errors="replace"))


def unfinished_in(run_folder: Path) -> list[Path]:
    return [
        path
        for path in run_folder.glob(f"{_PREFIX}*")
        if path.name == unfinished_name(path.name[len(_PREFIX) : -_CHECK_DIGITS]) and is_real_folder(path)
    ]


@dataclass(frozen=True)
class Checkpoints:
    """A folder inside the run folder, which is removed once the run is whole. Without one, nothing is kept."""

    folder: Path | None = None

    def keep(self, name: str, run: Run, stages: int) -> None:
        if self.folder:
            tree = to_tree(run, derived=False)
            tree.attrs["stages"] = stages
            self._write(f"{name}.nc", storage.as_netcdf(tree))

    def find(self, name: str) -> tuple[Run, int] | None:
        if not (content := self._read(f"{name}.nc")):
            return None
        tree = xr.load_datatree(io.BytesIO(content), engine="h5netcdf")
        return from_tree(tree), int(tree.attrs["stages"])

    @property
    def values(self) -> Store[Any]:
        """For the jobs of a sweep whose results are plain values."""
        return Store(
            lambda name: json.loads(self._read(f"{name}.json") or "null"),
            lambda name, value: self._write(f"{name}.json", json.dumps(value).encode()),
        )

    def note_written(self, summary: Path) -> None:
        """Should the job fail after saving its numbers, it may replace them when it resumes."""
        self._write(_WRITTEN, summary.read_bytes())

    def wrote(self, summary: Path) -> bool:
        return summary.is_file() and self._read(_WRITTEN) == summary.read_bytes()

    def _write(self, name: str, content: bytes) -> None:
        if self.folder:
            with storage.writing(self.folder):
                self.folder.mkdir(exist_ok=True)
            storage.write_whole(self.folder / name, content, _check_digits(content).encode())

    def _read(self, name: str) -> bytes | None:
        """A file ends in check digits, since a damaged one may well open and give wrong numbers."""
        if not (self.folder and (path := self.folder / name).is_file()):
            return None
        saved = path.read_bytes()
        content = saved[:-_CHECK_DIGITS]
        if saved[-_CHECK_DIGITS:] == _check_digits(content).encode():
            return content
        warnings.warn(f"The checkpoint {path} is damaged, so its work is done again.", HyperpriorWarning, stacklevel=1)
        path.unlink()
        return None
