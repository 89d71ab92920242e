"""The run folder."""

import json
import tempfile
from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr

from hyperprior.models.errors import InputError

FORMAT = 1
SUMMARY, POSTERIOR, REPORT = "summary.json", "posterior.nc", "report.html"


def new_folder(name: str) -> Path:
    """Make a folder under `runs/` that no other run has."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
            break
        except OSError as error:
            if not folder.exists():
                raise InputError(f"Cannot make {folder}: {error.strerror}. Choose a folder with --out.") from error
    return folder


def claim(folder: Path, force: bool) -> None:
    """Make sure that a run can be written to `folder`, and that it would replace nothing unless forced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if not force and any((folder / name).exists() for name in (SUMMARY, POSTERIOR, REPORT)):
        raise InputError(f"{folder} already holds a run. Choose another folder, or replace it with --force.")


def write_whole(path: Path, write: Callable[[Path], Any]) -> None:
    """Write a file so that it is either complete or as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        write(partial)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_whole(path, lambda partial: partial.write_text(text, encoding="utf-8"))


def write_run(folder: Path, tree: xr.DataTree, summary: dict[str, Any]) -> None:
    write_whole(folder / POSTERIOR, lambda partial: tree.to_netcdf(partial, engine="h5netcdf"))
    (folder / REPORT).unlink(missing_ok=True)  # It would describe the run that was just replaced.
    write_text(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")


def read_tree(folder: Path) -> xr.DataTree:
    """`posterior.nc` carries the summary too, so one file decides what a run is."""
    if not (folder / POSTERIOR).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {POSTERIOR}.")
    try:
        tree = xr.load_datatree(folder / POSTERIOR, engine="h5netcdf")
        written = json.loads(tree.attrs["summary"])["format"]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{folder / POSTERIOR} is damaged, or was not written by Hyperprior.") from error
    if written > FORMAT:
        raise InputError(f"{folder} has format {written}, and this release reads up to {FORMAT}. Upgrade Hyperprior.")
    return tree
