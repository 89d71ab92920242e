import io
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from hyperprior.cli import main

from cases import REFERENCE

BUMP = [str(REFERENCE / "bump.csv"), "--target", "y", "--hidden", "2"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_imports_nothing_heavy():
    script = "import sys, hyperprior.cli as c; c._parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "hyperprior.cli" in loaded
    assert not {"pymc", "numpy", "numba", "pandas"} & set(loaded)


def test_fitting_imports_no_sampler():
    script = "import sys, hyperprior as hp; hp.fit('sine').predict([0.0]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pymc", "nutpie", "arviz_stats", "sklearn"} & set(loaded)


def test_check_writes_a_run_that_its_own_command_reproduces(capsys):
    assert main(["check", *BUMP, "--seed", "3", "--no-standardize", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)
    (folder,) = Path("runs").iterdir()
    assert sorted(path.name for path in folder.iterdir()) == ["posterior.nc", "report.html", "summary.json"]
    assert (first["format"], first["rows_used"], first["reference"]["certified"]) == (2, 25, True)

    again = [*shlex.split(first["command"])[1:], "--out", "again", "--require", "evidence.predictions"]
    assert main(again) == 0
    assert "Log evidence" in capsys.readouterr().out.strip().splitlines()[-1]
    assert json.loads(Path("again/summary.json").read_text())["approximations"] == first["approximations"]


def test_require_fails_unless_the_verdict_agrees(capsys):
    too_few = ["--draws", "50", "--max-draws", "50", "--beta", "loguniform:0.01,1e10"]
    assert main(["check", *BUMP, *too_few, "--require", "evidence.predictions"]) == 1
    assert "undecided" in capsys.readouterr().err


def test_fit_predict_and_report(capsys):
    pd.read_csv(BUMP[0]).rename(columns={"y": "=1+1"}).to_csv("data.csv", index=False)
    assert main(["fit", "data.csv", "--target", "=1+1", "--hidden", "2", "--method", "exact", "--out", "run"]) == 0
    Path("run/report.html").unlink()
    assert main(["report", "run"]) == 0
    assert "unchecked" in Path("run/report.html").read_text()
    capsys.readouterr()
    Path("new.csv").write_text("x\n0.5\nNA\n1\n")
    assert main(["predict", "run", "new.csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table["mean"].notna().tolist() == [True, False, True]
    assert set(table["target"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", BUMP[0]], "The columns are: x, y"),
        (["check", "missing.csv"], "no file missing.csv"),
        (["sample", "sine", "--alpha", "flat"], "improper"),
        (["fit", "sine", "--beta", "gamma:1"], "gamma:SHAPE,RATE"),
        (["fit", "sine", "--cores", "0"], "at least 1"),
        (["fit", "sine", "--test", "missing.csv"], "Cannot read"),
        (["check", "sine", "--out", BUMP[0]], "Cannot write"),
        (["report", "nowhere"], "not a run folder"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_leaves_nothing(arguments, message, capsys):
    assert main(arguments) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out
    assert not list(Path().iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_sampling_and_saves_no_partial_run():
    command = [sys.executable, "-m", "hyperprior", "sample", "sine", "--draws", "200000", "--out", "run"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as process:
        next(line for line in process.stderr if line.startswith("Sampling"))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not Path("run/posterior.nc").exists()
