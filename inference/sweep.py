"""Independent jobs, on local cores or on a Dask cluster. Each is kept as it finishes, so a sweep resumes."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from hyperprior.inference.workers import Workers, available_cores
from hyperprior.models.errors import InputError
from hyperprior.models.kernels.jit import source_hash

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_WATCH_SECONDS, _LOST_SECONDS = (
    2,
    30,
)  # How often a quiet cluster is asked for a worker, and how long it has to find one.
_RESUME = "Repeat the command to resume, with or without --scheduler."


@dataclass(frozen=True)
class Store[R]:
    """Where finished jobs are kept, by name. Only the caller's process uses it, so workers need no shared disk."""

    find: Callable[[str], R | None]
    keep: Callable[[str, R], None]


@dataclass(frozen=True)
class _Pool:
    executor: Executor
    check: Callable[[], None] = lambda: None  # Raises if no job can ever finish.

    def as_completed[R](self, futures: Mapping[Future[R], str]) -> Iterator[tuple[str, R]]:
        finished = SimpleQueue[Future[R]]()
        for future in futures:
            future.add_done_callback(finished.put)
        left = len(futures)
        while left:
            try:
                future = finished.get(timeout=_WATCH_SECONDS)
            except Empty:
                self.check()
            else:
                left -= 1
                yield futures[future], future.result()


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

    cores = min(workers.cores or available_cores(), len(waiting))
    with threadpool_limits(1):
        if not waiting or (cores == 1 and not workers.scheduler):
            for name in waiting:
                finish(name, function(*jobs[name]))
        else:
            with _pool(workers.scheduler, cores, in_threads) as pool, workers.failing_together():
                names = {pool.executor.submit(_job, _release(), function, jobs[name]): name for name in waiting}
                for name, result in pool.as_completed(names):
                    finish(name, result)
    return {name: done[name] for name in jobs}


def _release() -> str:
    return f"{version('hyperprior')} (kernels {source_hash()})"


def _job[R](release: str, function: Callable[..., R], arguments: tuple[Any, ...]) -> R:
    if release != _release():
        raise InputError(f"A worker has Hyperprior {_release()}, but this is {release}. Install the same on both.")
    with threadpool_limits(1):
        return function(*arguments)


@contextmanager
def _pool(scheduler: str | None, cores: int, in_threads: bool) -> Iterator[_Pool]:
    """On the way out, jobs that are still waiting are dropped."""
    if scheduler:
        with _cluster(scheduler) as pool:
            yield pool
    elif in_threads:
        threads = ThreadPoolExecutor(cores)
        try:
            yield _Pool(threads)
        finally:
            threads.shutdown(cancel_futures=True)
    else:
        from joblib.externals.loky import ProcessPoolExecutor  # Unlike the standard one, it needs no __main__ guard.

        processes = ProcessPoolExecutor(cores)
        try:
            yield _Pool(processes)
        finally:
            processes.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    client = _connect(address)
    from distributed import KilledWorker

    lost = InputError(f"The Dask scheduler at {address} was lost. {_RESUME}")

    def check() -> None:
        try:
            client.sync(client.wait_for_workers, 1, callback_timeout=_LOST_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The cluster at {address} has had no worker for {_LOST_SECONDS} s. {_RESUME}") from error
        except OSError as error:
            raise lost from error

    with client:
        try:
            yield _Pool(client.get_executor(pure=False), check)
        except KilledWorker as error:
            raise InputError(f"Every worker that tried one job died, perhaps for want of memory. {_RESUME}") from error
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise lost from error
            raise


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
    except OSError as error:  # A timeout, or the scheduler's end.
        client.close()
        raise InputError(f"The scheduler at {address} has no workers. Start one: dask worker {address}") from error
    return client
