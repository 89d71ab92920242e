"""Whatever the machine does, a command works or ends with one line and a status that is not 1."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.inference.workers import available_cores
from hyperprior.jobs.pipeline import Pipeline

from cases import REFERENCE

FIT = ["fit", "sine", "--hidden", "0", "--out", "run"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and devices")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(script, **environment):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment)


def stop(*_):
    raise KeyboardInterrupt


@linux
def test_a_full_disk_is_one_line_and_keeps_the_old_run():
    old = hp.load(shutil.copytree(REFERENCE.parent / "format-1" / "check", "run")).summary
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    ended = python(f"{limit}; from hyperprior.cli import main; exit(main({[*FIT, '--force']}))")
    assert ended.returncode == 2
    assert ended.stderr.splitlines()[-1].startswith("hyperprior: Cannot write to run")
    assert hp.load("run").summary == old


@linux
def test_output_to_a_full_disk_is_one_line(monkeypatch, capsys):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert main(["study", "--list"]) == 2
    assert "No space left" in capsys.readouterr().err


def test_kernels_and_pytensor_need_no_cache_folder():
    Path("file").touch()  # Nothing can be made below it, even by root.
    nowhere = str(Path("file", "below").absolute())
    script = "import hyperprior as hp; print(hp.build_model('sine').free_RVs)"
    only_there = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": nowhere}
    ended = python(script, HOME=nowhere, XDG_CACHE_HOME=nowhere, PYTENSOR_FLAGS="", **only_there)
    assert (ended.returncode, "alpha" in ended.stdout) == (0, True), ended.stderr


@pytest.mark.parametrize(
    ("error", "status"), [(ZeroDivisionError("a\nb"), 3), (MemoryError(), 2), (OSError(5, "I/O"), 2)]
)
def test_any_other_error_is_one_line(error, status, monkeypatch, capsys):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("hyperprior.jobs.public.fit", fail)
    assert main(FIT) == status
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sample sine --draws 1000000000000", "at most 1,000,000,"),
        ("check sine --chains 100000", "at most 256,"),
        ("compare sine --hidden 0 --hidden 1 --restarts 1000000", "at most 1,000,"),
        ("calibrate --simulations 1000000000", "at most 100,000,"),
        ("sample sine --draws 1000000 --chains 16", "this machine's 8.0 GB"),
        ("fit sine --hidden 1000 --restarts 500", "this machine's 8.0 GB"),
        ("compare sine --hidden 0 --hidden 50 --draws 1000000", "this machine's 8.0 GB"),
    ],
)
def test_an_absurd_job_is_refused_with_its_limit(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8e9))
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "long"),
    [
        ("check robot-arm", False),
        ("calibrate --hidden 4", False),
        ("calibrate --simulations 5000", True),
        ("fit robot-arm --hidden 60,60", True),
        ("study validity-map", True),
    ],
)
def test_a_long_job_says_so_before_it_starts(arguments, long, monkeypatch, capsys):
    monkeypatch.setattr("hyperprior.jobs.public.progress_display", stop)
    assert main([*arguments.split(), "--cores", "1"]) == 130
    assert ("will take a while" in capsys.readouterr().err) == long


def test_a_cp1252_terminal_gets_greek_spelt_out(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", terminal)
    assert main(FIT) == 0
    assert b"gamma" in terminal.buffer.getvalue()
    assert b"gamma" in repr(hp.load("run")).encode("cp1252")


@linux
def test_a_closed_pipe_changes_neither_the_run_nor_the_status(monkeypatch):
    monkeypatch.setattr("hyperprior.reports.page.render", lambda _: "<title>Hyperprior: ")
    for command, status in (
        (FIT, 0),
        (["check", *FIT[1:], "--force", "--no-explain", "--no-log-evidence", "--require", "evidence.log_evidence"], 1),
    ):
        reader, writer = os.pipe()
        os.close(reader)
        with os.fdopen(writer, "w") as out, os.fdopen(os.dup(writer), "w", 1) as err, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            assert main(command) == status
        assert hp.load("run").summary["job"] == command[0]


@pytest.mark.parametrize("command", [FIT, ["compare", *FIT[1:], "--hidden", "1", "--fast"]])
def test_a_folder_named_sine_does_not_hide_the_built_in(command, monkeypatch, capsys):
    Path("sine").mkdir()
    monkeypatch.setattr(Pipeline, "finish", stop)
    assert main(command) == 130
    assert "Rows: 40" in capsys.readouterr().err


@linux
def test_only_the_cores_that_may_be_used_are_counted():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert available_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
