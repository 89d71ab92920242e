"""Nothing that was finished is lost, and nothing that was not is kept."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.jobs.pipeline import Pipeline

from cases import REFERENCE

COMMAND = ["check", "sine", "--hidden", "2", "--no-explain", "--json"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def interrupt(*_):
    raise KeyboardInterrupt


def forbid(*_):
    raise AssertionError("A finished stage ran again.")


@pytest.mark.parametrize("stage", ["weigh", "diagnose"])
def test_the_same_command_resumes_and_gives_the_same_numbers(stage, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, stage, interrupt)
        assert main(COMMAND) == 130
    (folder,) = Path("runs").iterdir()
    assert not (folder / "summary.json").exists()
    assert main([*COMMAND, "--seed", "1", "--out", str(folder)]) == 2
    assert "unfinished run" in capsys.readouterr().err

    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "sample", forbid)
        assert main(COMMAND) == 0
    resumed, whole = json.loads(capsys.readouterr().out), hp.check("sine", hidden=2, explain=False).summary
    assert resumed["approximations"] == whole["approximations"]
    assert sorted(path.name for path in Path("runs").glob("*/*")) == ["posterior.nc", "report.html", "summary.json"]


def test_a_failure_in_plotting_is_resumed_without_computing(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("hyperprior.reports.page.render", lambda run: 1 / 0)
        hp.fit("sine", out="run")
    monkeypatch.setattr(Pipeline, "approximate", forbid)
    hp.fit("sine", out="run")
    assert Path("run/report.html").exists()
    with pytest.raises(hp.InputError, match="--force"):
        hp.fit("sine", out="run")


def test_a_killed_job_resumes(monkeypatch):
    command = [*COMMAND, "--out", "run"]
    with subprocess.Popen([sys.executable, "-m", "hyperprior", *command], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Tuning"))
        process.kill()
    monkeypatch.setattr(Pipeline, "sample", forbid)
    assert main(command) == 0


def test_changed_data_are_not_resumed(monkeypatch):
    x, y = hp.datasets.sine()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Pipeline, "assess", interrupt)
        hp.fit(x, y, out="run")
    with pytest.raises(hp.InputError, match="unfinished run"):
        hp.fit(x, 2 * y, out="run")
    hp.fit(x, 2 * y, out="run", force=True)
    assert not list(Path("run").glob("unfinished*"))


@pytest.mark.parametrize("name", ["check", "compare"])
def test_runs_of_format_1_open_whole(name):
    folder = REFERENCE.parent / "format-1" / name
    result = hp.load(folder)
    assert result.summary == json.loads((folder / "summary.json").read_text())
    expected = json.loads((folder.parent / "predictions.json").read_text())[name]
    for method, values in expected.items():
        table = result.predict({"x": [0.5], "side": ["left"]}, method)
        np.testing.assert_allclose(table[["mean", "sd"]].values[0], values, rtol=1e-6)
    assert "<img" in result.report("report.html").read_text()


def test_a_study_of_format_1_opens_whole():
    folder = REFERENCE.parent / "format-1" / "study"
    result = hp.load(folder)
    assert result.summary == json.loads((folder / "summary.json").read_text())
    assert "<img" in result.report("report.html").read_text()


@pytest.mark.parametrize("name", ["classes", "varying", "student", "pymc"])
def test_runs_of_format_2_open_whole(name):
    folder = REFERENCE.parent / "format-2" / name
    result = hp.load(folder)
    assert result.summary == json.loads((folder / "summary.json").read_text())
    if name == "pymc":
        assert result.idata["posterior"]["z"]["group"].values.tolist() == list("abcd")
    else:
        for method, values in json.loads((folder.parent / "predictions.json").read_text())[name].items():
            table = result.predict({"x": [0.5], "side": ["left"]}, method)
            np.testing.assert_allclose(table[list(values)].values[0], list(values.values()), rtol=1e-6)
    assert "<img" in result.report("report.html").read_text()
