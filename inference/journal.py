"""Pieces of sampling, kept on disk as they finish, so that a killed job replays them and does not run them again."""

import hashlib
import json
import threading
import time
import uuid
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Arrays = tuple[NDArray, ...]
SECONDS_BETWEEN_WRITES = 20.0
_WRITING = threading.Lock()


class Journal:
    """A piece is known by the state of its random stream and of the arrays that it changes. Those decide its result.

    Without a folder, nothing is kept.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._written = folder, time.monotonic()
        self._waiting: dict[str, NDArray] = {}
        self._earlier: dict[str, NDArray] = {}
        for path in self._files():
            with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
                self._earlier |= dict(arrays)  # The pieces of a damaged file are simply run again.

    def piece(self, work: Callable[[], Arrays], rng: np.random.Generator, *changed: NDArray) -> Arrays:
        """What `work` returns. It may draw from `rng`, and change the arrays `changed` in place."""
        if self._folder is None:
            return work()
        key = hashlib.sha256(b"".join([_state(rng).tobytes(), *(array.tobytes() for array in changed)])).hexdigest()
        if key in self._earlier:
            state, *arrays = (self._earlier.pop(f"{key}-{i}") for i in range(int(self._earlier.pop(key))))
            rng.bit_generator.state = json.loads(state.item())
            for array, kept in zip(changed, arrays, strict=False):
                array[...] = kept
            return tuple(arrays[len(changed) :])
        results = work()
        entry = {f"{key}-{i}": np.array(array) for i, array in enumerate((_state(rng), *changed, *results))}
        with _WRITING:
            self._waiting |= entry | {key: np.array(len(entry))}
            if time.monotonic() - self._written >= SECONDS_BETWEEN_WRITES:
                self._write(self._folder)
        return results

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.npz")) if self._folder else []

    def _write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"{uuid.uuid4().hex}.npz", allow_pickle=False, **self._waiting)
        self._waiting, self._written = {}, time.monotonic()


def _state(rng: np.random.Generator) -> NDArray:
    return np.array(json.dumps(rng.bit_generator.state).encode())
