"""Finished stages of an unfinished job, so that the same command can take it up again."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperprior.inference.run import Run
from hyperprior.inference.sweep import Store
from hyperprior.models.data import Data
from hyperprior.runs import storage
from hyperprior.runs.tree import from_tree, to_tree


def fingerprint(description: Any, data: Iterable[Data]) -> str:
    """Equal only for jobs that would give the same numbers: the same command, versions and data."""
    digest = hashlib.sha256(json.dumps(description, default=str).encode())
    for each in data:
        for array in (each.x, each.y, each.test_x, each.test_y):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Checkpoints:
    """A folder inside the run folder, which is removed once the run is whole. Without one, nothing is kept."""

    folder: Path | None = None

    @classmethod
    def inside(cls, run_folder: Path | None, key: str) -> "Checkpoints":
        return cls(run_folder and run_folder / storage.unfinished(key))

    def keep(self, name: str, run: Run, stages: int) -> None:
        if self.folder:
            self.folder.mkdir(exist_ok=True)
            tree = to_tree(run, derived=False)
            tree.attrs["stages"] = stages
            storage.write_tree(self.folder / f"{name}.nc", tree)

    def find(self, name: str) -> tuple[Run, int] | None:
        if not (self.folder and (self.folder / f"{name}.nc").is_file()):
            return None
        tree = xr.load_datatree(self.folder / f"{name}.nc", engine="h5netcdf")
        return from_tree(tree), int(tree.attrs["stages"])

    @property
    def values(self) -> Store[Any]:
        """For the jobs of a sweep whose results are plain values."""

        def find(name: str) -> Any:
            path = self.folder and self.folder / f"{name}.json"
            return json.loads(path.read_bytes()) if path and path.is_file() else None

        def keep(name: str, value: Any) -> None:
            if self.folder:
                self.folder.mkdir(exist_ok=True)
                storage.write_text(self.folder / f"{name}.json", json.dumps(value))

        return Store(find, keep)

    def clear(self) -> None:
        """Those of any job that this one replaced go too."""
        for folder in self.folder.parent.glob(storage.unfinished("*")) if self.folder else ():
            shutil.rmtree(folder)
