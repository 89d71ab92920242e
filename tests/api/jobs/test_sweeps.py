"""The map, `calibrate` and `compare` give the same numbers here and on a cluster, and resume."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

import hyperprior as hp
from hyperprior.inference import sweep
from hyperprior.inference.workers import Workers
from hyperprior.jobs import calibrate as calibration
from hyperprior.studies import validity_map

CALIBRATION = {"hidden": 0, "simulations": 20, "draws": 200}


@contextmanager
def dask(*arguments, folder):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], cwd=folder) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def real_cluster(folder, size):
    """Its address, its workers and its scheduler."""
    from distributed import Client

    file = ("--scheduler-file", folder / "scheduler.json")
    worker = ("worker", *file, "--nthreads", 1, "--no-nanny")
    with dask("scheduler", "--port", 0, *file, folder=folder) as scheduler, ExitStack() as running:
        workers = [running.enter_context(dask(*worker, folder=folder)) for _ in range(size)]
        with Client(scheduler_file=file[1], set_as_default=False) as client:
            client.wait_for_workers(size, timeout=120)
        yield json.loads(file[1].read_text())["address"], workers, scheduler


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with real_cluster(tmp_path_factory.mktemp("dask"), 2) as (address, workers, _):
        yield address, workers


@pytest.fixture
def small_map(monkeypatch):
    for name, value in {"ROWS": (30,), "WIDTHS": (0, 1), "NOISES": (0.3,), "DATA_SETS": 2}.items():
        monkeypatch.setattr(validity_map, name, value)


def test_a_calibration_outlives_a_killed_worker(cluster, monkeypatch):
    address, workers = cluster
    finished = []

    def killing(stage, function, jobs, store, *more):
        def keep(name, result):
            finished.append(name)
            if len(finished) == 5:
                workers[0].kill()

        return sweep.sweep(stage, function, jobs, sweep.Store(store.find, keep), *more)

    here = hp.calibrate(**CALIBRATION)
    monkeypatch.setattr(calibration, "sweep", killing)
    assert hp.calibrate(scheduler=address, **CALIBRATION).summary == here.summary
    assert (workers[0].wait(10), workers[1].poll(), len(finished)) == (-9, None, 20)


def test_a_comparison_is_the_same_on_a_cluster(cluster, tmp_path):
    options = {"hidden": [0, 1], "draws": 300}
    there = hp.compare("sine", scheduler=cluster[0], out=tmp_path, **options)
    assert there.summary == hp.compare("sine", **options).summary == hp.load(tmp_path).summary


def test_the_map_resumes_on_a_cluster_what_it_began_here(cluster, small_map, monkeypatch, tmp_path):
    whole, begun, check_one = hp.study("validity-map", cores=1), [], validity_map.check_one

    def interrupted(*job):
        begun.append(job)
        if len(begun) == 3:
            raise KeyboardInterrupt
        return check_one(*job) | {"kept": True}

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(validity_map, "check_one", interrupted)
        hp.study("validity-map", cores=1, out=tmp_path)
    checks = hp.study("validity-map", scheduler=cluster[0], out=tmp_path).summary["numbers"]["checks"]
    assert [check.pop("kept", False) for check in checks] == [True, True, False, False]
    assert checks == whole.summary["numbers"]["checks"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "summary.json"]


def test_a_cell_of_the_map_holds_the_verdicts_of_check():
    data = validity_map.smooth_data(30, 2, 0.3, Workers(7).rng("data"))
    found = hp.check(*data, hidden=0, seed=7, max_draws=validity_map.MAX_DRAWS, **validity_map.CLASSIC).summary[
        "approximations"
    ]
    verdicts = validity_map.check_one(30, 0, 0.3, 1, 7)["verdicts"]
    assert verdicts == {method: entry["verdicts"] for method, entry in found.items()}


@pytest.mark.parametrize("in_threads", [False, True])
def test_a_failed_job_is_the_error_shown_and_ends_the_sweep(in_threads):
    kept = {}
    jobs = {"good": (0,), "bad": (-1,)} | {str(index): (0.5,) for index in range(40)}
    with pytest.raises(ValueError, match="non-negative"):
        sweep.sweep("", time.sleep, jobs, sweep.Store(kept.get, kept.__setitem__), Workers(cores=2), in_threads)
    assert len(kept) < 10


@pytest.mark.parametrize(("victim", "message"), [("worker", "has had no worker"), ("scheduler", "was lost")])
def test_a_lost_cluster_is_named(victim, message, monkeypatch, tmp_path):
    monkeypatch.setattr(sweep, "_WATCH_SECONDS", 0.1)
    monkeypatch.setattr(sweep, "_LOST_SECONDS", 2)
    with real_cluster(tmp_path, 1) as (address, (worker,), scheduler):
        store = sweep.Store(lambda _: None, lambda *_: (worker if victim == "worker" else scheduler).kill())
        with pytest.raises(hp.InputError, match=message):
            sweep.sweep("", time.sleep, {str(index): (0.5,) for index in range(40)}, store, Workers(scheduler=address))


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(sweep, "_CONNECT_SECONDS", 1)
    with pytest.raises(hp.InputError, match="No Dask scheduler answers at nonsense://"):
        hp.calibrate(scheduler="nonsense://127.0.0.1:1", **CALIBRATION)
