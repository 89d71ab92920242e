"""Writing and reading the files of a run."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xarray as xr

from hyperprior.inference.plain import Summary
from hyperprior.models.errors import InputError

FORMAT = 2
SUMMARY, POSTERIOR, REPORT, MODELS = "summary.json", "posterior.nc", "report.html", "models"
SUMMARY_ONLY = ("calibrate", "compare", "study")  # The jobs whose runs have no posterior.


def model_folder(comparison: Path, number: int) -> Path:
    return comparison / MODELS / str(number)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error


def write_whole(path: Path, *parts: bytes) -> None:
    """Write a file so that it is either complete or as it was."""
    partial = path.with_name(f".hyperprior-partial-{path.name}")
    try:
        with writing(path):
            with partial.open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def as_netcdf(tree: xr.DataTree) -> bytes:
    """Made in memory, because HDF5 crashes the process when a disk fills under it."""
    buffer = io.BytesIO()
    tree.to_netcdf(buffer, engine="h5netcdf")
    return buffer.getvalue()


def write_run(folder: Path, tree: xr.DataTree | None, summary: Summary) -> None:
    """Fill a new folder. `Claim.replace_run` puts it in place."""
    folder.mkdir(parents=True, exist_ok=True)
    if tree is not None:
        write_whole(folder / POSTERIOR, as_netcdf(tree))
    write_whole(folder / SUMMARY, json.dumps(summary, indent=2).encode(), b"\n")


def _read_tree(path: Path) -> xr.DataTree:
    """Groups that follow from the draws are not read: they can be gigabytes, and `idata` derives them again."""
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree.drop_nodes(["log_likelihood", "predictions"], errors="ignore").load()


def read_run(folder: Path) -> tuple[xr.DataTree | None, dict[str, Any]]:
    """`posterior.nc` carries the summary, so one file decides what a run is. Only runs of one net have it."""
    path = next((folder / name for name in (POSTERIOR, SUMMARY) if (folder / name).is_file()), None)
    if path is None:
        raise InputError(f"{folder} is not a run folder: it has no {POSTERIOR}.")
    try:
        tree = _read_tree(path) if path.name == POSTERIOR else None
        summary = json.loads(path.read_bytes() if tree is None else tree.attrs["summary"])
        newer = summary["format"] > FORMAT
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by Hyperprior.") from error
    if newer:
        raise InputError(f"{folder} has format {summary['format']}; this release reads {FORMAT}. Upgrade Hyperprior.")
    if tree is None and summary.get("job") not in SUMMARY_ONLY:
        raise InputError(f"{folder} has lost its {POSTERIOR}.")
    return tree, summary
