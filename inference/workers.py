"""Running independent pieces of work on several cores, with the same results on any number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from hyperprior.inference.journal import Journal

Progress = Callable[[str, float | None], None]
"""Told the current stage, and the fraction of it that is done if that is known."""


def _silent(stage: str, fraction: float | None) -> None:
    pass


def available_cores() -> int:
    """Those that this process may use, within its affinity and any container's quota."""
    from joblib import cpu_count  # Slow to import, and a small `predict` has no need of it.

    return cpu_count()


class Cancelled(Exception):
    """Another piece of work failed, or the user interrupted."""


@dataclass(frozen=True)
class Workers:
    """Within a job threads suffice: the kernels and BLAS release the GIL."""

    seed: int = 0
    cores: int | None = None
    progress: Progress = field(default=_silent)
    scheduler: str | None = None  # The address of a Dask cluster, for `sweep`.
    journal: Journal = field(default_factory=Journal)
    _failures: list[BaseException] = field(default_factory=list, repr=False)

    def rng(self, purpose: str, *index: int) -> np.random.Generator:
        """A stream that depends on the seed and its own name alone, never on what ran before it."""
        return np.random.default_rng([self.seed, *index, *purpose.encode()])

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        items = list(items)
        cores = (self.cores or available_cores()) if len(items) > 1 else 1
        with ThreadPoolExecutor(cores) as pool, self.failing_together():
            return list((pool.map if len(items) > 1 else map)(function, items))

    def map_with_progress[T, R](
        self, stage: str, function: Callable[[T, Callable[[float], None]], R], items: Sequence[T]
    ) -> list[R]:
        """`function` gets an item, and a callback that it tells what share of that item is done."""
        done = [0.0] * len(items)

        def run(index: int) -> R:
            def on_progress(share: float) -> None:
                self.check()
                done[index] = share
                self.progress(stage, sum(done) / len(done))

            result = function(items[index], on_progress)
            done[index] = 1.0
            return result

        return self.map(run, range(len(items)))

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """An error in here makes `check` end the work of every other thread."""
        try:
            yield
        except BaseException as error:
            self._failures.append(error)
            if isinstance(error, Cancelled):  # Only the echo of an earlier failure, which is the one to show.
                raise self._failures[0] from None
            raise

    def alone(self) -> "Workers":
        """For use inside one piece of work: the same streams, on one core and in silence."""
        return replace(self, cores=1, progress=_silent, scheduler=None)

    def check(self) -> None:
        """Long pieces of work call this often, so that Ctrl-C ends them."""
        if self._failures:
            raise Cancelled
