"""Taking a run folder for one job at a time, and refusing one in which the job would destroy something."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from os import PathLike
from pathlib import Path

from hyperprior.models.errors import InputError
from hyperprior.runs import ownership, replacement
from hyperprior.runs.checkpoints import Checkpoints, unfinished_in, unfinished_name
from hyperprior.runs.storage import SUMMARY, writing

_LOCK = ".hyperprior-lock"


@dataclass(frozen=True)
class NewFolder:
    """Asks for the folder under `runs/` in which the same job was cut short, or else a new one."""

    name: str


type Destination = str | PathLike[str] | NewFolder


@dataclass(frozen=True)
class Claim:
    """The right to write one run to a folder."""

    folder: Path
    force: bool
    kept: Checkpoints
    models: int  # How many the run has, if it is a comparison.

    def check(self) -> None:
        folder = self.folder
        if obstacle := next(ownership.obstacles(folder, self.models), None):
            raise InputError(
                f"{obstacle} is not part of a Hyperprior run in {folder}, so not even --force replaces it. "
                "Move it, or choose another folder."
            )
        if ownership.is_model_of_a_comparison(folder):
            raise InputError(f"{folder} is part of a comparison. Choose another folder.")
        if self.force:
            return
        if ownership.run_files(folder) and not self.kept.wrote(folder / SUMMARY):
            raise InputError(f"{folder} already holds a run. Choose another folder, or replace it with --force.")
        if (unfinished := unfinished_in(folder)) and self.kept.folder not in unfinished:
            raise InputError(
                f"{folder} holds an unfinished run. Repeat its command to finish it, or replace it with --force."
            )

    def replace_run(self, write: Callable[[Path], None]) -> None:
        """`write` is given an empty folder to fill."""
        with writing(self.folder), replacement.replacing(self.folder) as staged:
            write(staged)
            self.check()  # Files may have come while the job ran.
            self.kept.note_written(staged / SUMMARY)

    def clear_checkpoints(self) -> None:
        """Those of any job that this one was told to replace go too."""
        for folder in unfinished_in(self.folder):
            if self.force or folder == self.kept.folder:
                shutil.rmtree(folder)


@contextmanager
def claim(out: Destination, force: bool, key: str | None = None, models: int = 0) -> Iterator[Claim]:
    """`key` is the fingerprint of a job that keeps checkpoints."""
    with ExitStack() as held:
        if isinstance(out, NewFolder):
            for earlier in sorted(Path("runs").glob(f"*/{unfinished_name(key)}")) if key else ():
                with suppress(InputError):  # It is in use, or holds another run too.
                    claimed = held.enter_context(claim(earlier.parent, False, key, models))
                    break
            else:
                claimed = held.enter_context(claim(_new_folder(out.name), False, key, models))
        else:
            folder = Path(out)
            held.enter_context(locked(folder))
            claimed = Claim(folder, force, Checkpoints(folder / unfinished_name(key) if key else None), models)
            with writing(folder):
                claimed.check()
        yield claimed


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out, and first finish any replacement that a kill cut short. A kill frees the lock."""
    from filelock import FileLock, Timeout  # Slow to import, and `predict` has no need of it.

    with ExitStack() as held:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(folder / _LOCK, blocking=False))
            except Timeout as error:
                raise InputError(
                    f"Another command is writing to {folder}. Wait for it, or choose another folder."
                ) from error
            held.callback(_remove_lock, folder.absolute())
            replacement.settle(folder)
        yield


def recover(folder: Path) -> None:
    """Make a folder fit to be read."""
    if replacement.cut_short(folder):
        with locked(folder):
            pass


def _remove_lock(folder: Path) -> None:
    # Safe while it is held: filelock does not accept a lock on a file that has been removed.
    with suppress(OSError):
        (folder / _LOCK).unlink()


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
