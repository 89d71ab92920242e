"""The run folder."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from hyperprior.models.errors import InputError

FORMAT = 1
SUMMARY, POSTERIOR, REPORT = "summary.json", "posterior.nc", "report.html"


@dataclass(frozen=True)
class NewFolder:
    """Asks for a folder under `runs/` that no other run has."""

    name: str


def _new_folder(name: str) -> Path:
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


def unfinished(key: str) -> str:
    """The name of the folder that holds the checkpoints of the job with this fingerprint."""
    return f"unfinished-{key}"


def claim(out: str | PathLike[str] | NewFolder | None, force: bool, key: str = "none") -> Path | None:
    """Make sure that a run can be written to a folder, and would replace nothing but its own unfinished self."""
    if out is None:
        return None
    if isinstance(out, NewFolder):
        earlier = next(Path("runs").glob(f"*/{unfinished(key)}"), None)
        out = earlier.parent if earlier else _new_folder(out.name)
    folder = Path(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if force or (folder / unfinished(key)).exists():
        return folder
    if any(folder.glob(unfinished("*"))):
        raise InputError(
            f"{folder} holds an unfinished run. Repeat its command to finish it, or replace it with --force."
        )
    if any((folder / name).exists() for name in (SUMMARY, POSTERIOR, REPORT)):
        raise InputError(f"{folder} already holds a run. Choose another folder, or replace it with --force.")
    return folder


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


def write_tree(path: Path, tree: xr.DataTree) -> None:
    write_whole(path, lambda partial: tree.to_netcdf(partial, engine="h5netcdf"))


def write_run(folder: Path, tree: xr.DataTree | None, summary: dict[str, Any]) -> None:
    if tree is None:
        (folder / POSTERIOR).unlink(missing_ok=True)
    else:
        write_tree(folder / POSTERIOR, tree)
    (folder / REPORT).unlink(missing_ok=True)  # It would describe the run that was just replaced.
    write_text(folder / SUMMARY, json.dumps(summary, indent=2) + "\n")


def read_run(folder: Path) -> tuple[xr.DataTree | None, dict[str, Any]]:
    """`posterior.nc` carries the summary, so one file decides what a run is. Only runs of one net have it."""
    path = next((folder / name for name in (POSTERIOR, SUMMARY) if (folder / name).is_file()), None)
    if path is None:
        raise InputError(f"{folder} is not a run folder: it has no {POSTERIOR}.")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf") if path.name == POSTERIOR else None
        summary = json.loads(path.read_bytes() if tree is None else tree.attrs["summary"])
        newer = summary["format"] > FORMAT
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by Hyperprior.") from error
    if newer:
        raise InputError(f"{folder} has format {summary['format']}; this release reads {FORMAT}. Upgrade Hyperprior.")
    if tree is None and summary.get("job") not in ("calibrate", "compare", "study"):
        raise InputError(f"{folder} has lost its {POSTERIOR}.")
    return tree, summary
