"""Replacing a run's files as a whole or not at all, in a folder that may hold the user's files too.

The new run is written to a hidden folder, whose name records how far things have got. Until it is `_READY` the old
run is untouched. From then on `settle` can finish the job after any interruption. Every old file goes before a new
one comes, so no reader meets a mixture. The caller holds the run folder's lock.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hyperprior.models.errors import InputError
from hyperprior.runs import ownership
from hyperprior.runs.storage import SUMMARY

_WRITING, _READY, _MOVING = ".hyperprior-writing", ".hyperprior-ready", ".hyperprior-moving"


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder. What is written there becomes the run, unless the block fails."""
    staged = folder / _WRITING
    try:
        staged.mkdir()
        yield staged
        staged.rename(folder / _READY)
        settle(folder)
    finally:
        settle(folder)  # Again, in case Ctrl-C came during the first.


def cut_short(folder: Path) -> bool:
    return any(ownership.is_real_folder(folder / name) for name in (_READY, _MOVING))


def settle(folder: Path) -> None:
    """Drop a new run that is incomplete, or put a complete one in place."""
    shutil.rmtree(folder / _WRITING, ignore_errors=True)
    if ownership.is_real_folder(folder / _READY):
        _remove_run(folder)
        (folder / _READY).rename(folder / _MOVING)
    if ownership.is_real_folder(folder / _MOVING):
        _move_in(folder / _MOVING, folder)


def _remove_run(folder: Path) -> None:
    models = ownership.model_folders(folder)
    for path in ownership.run_files(folder):
        path.unlink()
    for emptied in (*models, *{model.parent for model in models}):
        with suppress(OSError):  # The user keeps something there.
            emptied.rmdir()


def _move_in(staged: Path, folder: Path) -> None:
    # The summary comes last, so a folder that has one is whole.
    for path in sorted(filter(Path.is_file, staged.rglob("*")), key=lambda path: path == staged / SUMMARY):
        place = folder / path.relative_to(staged)
        if place.exists():
            raise InputError(f"{place} is in the way of a run that is being saved. Move it, and try again.")
        place.parent.mkdir(parents=True, exist_ok=True)
        path.rename(place)
    shutil.rmtree(staged)
