"""Running independent pieces of work on several cores, with the same results on any number."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Progress = Callable[[str, float | None], None]
"""Told the current stage, and the fraction of it that is done if that is known."""


def _silent(stage: str, fraction: float | None) -> None:
    pass


class Cancelled(Exception):
    """Another piece of work failed, or the user interrupted."""


@dataclass(frozen=True)
class Workers:
    """Within a job threads suffice: the kernels, BLAS and nutpie all release the GIL."""

    seed: int = 0
    cores: int | None = None
    progress: Progress = field(default=_silent)
    _stop: threading.Event = field(default_factory=threading.Event, repr=False)

    def rng(self, purpose: str, *index: int) -> np.random.Generator:
        """A stream that depends on the seed and its own name alone, never on what ran before it."""
        return np.random.default_rng([self.seed, *index, *purpose.encode()])

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(self.cores or os.cpu_count()) as pool:
            try:
                return list(pool.map(function, items))
            except BaseException:
                self._stop.set()
                raise

    def alone(self) -> "Workers":
        """For use inside one piece of work: the same streams, on one core and in silence."""
        return replace(self, cores=1, progress=_silent)

    def in_processes[R](self, stage: str, function: Callable[..., R], arguments: Sequence[tuple[Any, ...]]) -> list[R]:
        """For long pieces that are mostly Python. Each process loads the compiled kernels once, and is reused."""
        from joblib import Parallel, delayed

        pool = Parallel(self.cores or -1, return_as="generator")
        results = []
        for result in pool(delayed(function)(*each) for each in arguments):
            results.append(result)
            self.progress(stage, len(results) / len(arguments))
        return results

    def check(self) -> None:
        """Long pieces of work call this often, so that Ctrl-C ends them."""
        if self._stop.is_set():
            raise Cancelled
