"""Independent jobs, on local cores or on a Dask cluster. Each is kept as it finishes, so a sweep resumes."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from hyperprior.inference.workers import Workers
from hyperprior.models.errors import InputError
from hyperprior.models.kernels.jit import source_hash

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120


@dataclass(frozen=True)
class Store[R]:
    """Where finished jobs are kept, by name. Only the caller's process uses it, so workers need no shared disk."""

    find: Callable[[str], R | None]
    keep: Callable[[str, R], None]


def sweep[R](
    stage: str,
    function: Callable[..., R],
    jobs: Mapping[str, tuple[Any, ...]],
    store: Store[R],
    workers: Workers,
    in_threads: bool = False,
) -> dict[str, R]:
    """`function` of each job's arguments, which must decide its result. Jobs start in the order given.

    Local jobs get a process each. `in_threads` spares that start-up, for jobs that spend their time in kernels.
    """
    done = {name: kept for name in jobs if (kept := store.find(name)) is not None}
    workers.progress(stage, len(done) / len(jobs))
    waiting = [name for name in jobs if name not in done]

    def finish(name: str, result: R) -> None:
        store.keep(name, result)
        done[name] = result
        workers.progress(stage, len(done) / len(jobs))

    with threadpool_limits(1):
        if not waiting or (workers.cores == 1 and not workers.scheduler):
            for name in waiting:
                finish(name, function(*jobs[name]))
        else:
            with _executor(workers, in_threads) as executor, workers.failing_together():
                names = {executor.submit(_job, _release(), function, jobs[name]): name for name in waiting}
                for future in as_completed(names):
                    finish(names[future], future.result())
    return {name: done[name] for name in jobs}


def _release() -> str:
    return f"{version('hyperprior')} (kernels {source_hash()})"


def _job[R](release: str, function: Callable[..., R], arguments: tuple[Any, ...]) -> R:
    if release != _release():
        raise InputError(f"A worker has Hyperprior {_release()}, but this is {release}. Install the same on both.")
    with threadpool_limits(1):
        return function(*arguments)


@contextmanager
def _executor(workers: Workers, in_threads: bool) -> Iterator[Executor]:
    """On the way out, jobs that are still waiting are dropped."""
    cores = workers.cores or os.cpu_count()
    if workers.scheduler:
        with _connect(workers.scheduler) as client:
            yield client.get_executor(pure=False)
    elif in_threads:
        threads = ThreadPoolExecutor(cores)
        try:
            yield threads
        finally:
            threads.shutdown(cancel_futures=True)
    else:
        from joblib.externals.loky import ProcessPoolExecutor  # Unlike the standard one, it needs no __main__ guard.

        processes = ProcessPoolExecutor(cores)
        try:
            yield processes
        finally:
            processes.shutdown(kill_workers=True)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from error
    return client
