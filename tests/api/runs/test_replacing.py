"""A run replaces only files that we wrote, and as a whole or not at all."""

import shutil
from itertools import count
from pathlib import Path

import pytest
import xarray as xr

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.jobs.pipeline import Pipeline
from hyperprior.runs.claims import claim

from cases import REFERENCE

FORMAT_1 = REFERENCE.parent / "format-1"
FIT = ["fit", "sine", "--hidden", "0"]
COMPARE = ["compare", "sine", "--fast", "--hidden", "0", "--hidden", "1"]
ONE_NET = ["posterior.nc", "report.html", "summary.json"]
PAGE = "<title>Hyperprior: a quick stand-in</title>"


@pytest.fixture(autouse=True)
def elsewhere_without_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("render", "render_comparison"):
        monkeypatch.setattr(f"hyperprior.reports.page.{name}", lambda _: PAGE)


@pytest.fixture(scope="module")
def comparison():
    return hp.compare("sine", hidden=[1, 0], fast=True)


def contents(folder="."):
    files = sorted(filter(Path.is_file, Path(folder).rglob("*")))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def interrupt(*_):
    raise KeyboardInterrupt


def cut_short(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "assess", interrupt)
        assert main(command) == 130


@pytest.mark.parametrize("name", [*ONE_NET, "models", "models/2", "models/1/summary.json", "models/2/posterior.nc"])
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_a_users_file_in_the_way_is_refused_before_the_work(name, force, monkeypatch, capsys):
    put(name, '{"format": 1, "job": "fit"}')
    before = contents()
    monkeypatch.setattr(Pipeline, "finish", interrupt)
    assert main([*COMPARE, "--out", ".", *force]) == 2
    assert str(Path(name)) in capsys.readouterr().err
    assert contents() == before


def test_a_users_own_posterior_is_not_ours_even_in_a_run_folder():
    assert main([*FIT, "--out", "."]) == 0
    xr.Dataset({"a": 1}).to_netcdf("posterior.nc")
    assert main([*FIT, "--out", ".", "--force"]) == 2
    put("posterior.nc", "damaged")
    assert main([*FIT, "--out", ".", "--force"]) == 0


def test_a_file_that_comes_during_the_job_is_kept(monkeypatch):
    monkeypatch.setattr(Pipeline, "assess", lambda _, run: [put("summary.json"), run][1])
    assert main([*FIT, "--out", ".", "--force"]) == 2
    assert Path("summary.json").read_text() == "mine"


@pytest.mark.parametrize("old", ["check", "compare", "study"])
def test_force_removes_all_of_the_old_run_and_nothing_else(old):
    shutil.copytree(FORMAT_1 / old, "run")
    theirs = ["unfinished-notes/a", "unfinished-0123456789abcdef/run.nc", "models/1/a", "models/7/summary.json"]
    for name in theirs:
        put(f"run/{name}")
    assert main([*FIT, "--out", "run"]) == 2
    assert main([*FIT, "--out", "run", "--force"]) == 0
    assert sorted(contents("run")) == sorted(ONE_NET + theirs)
    assert not Path("run/models/2").exists()


def test_a_comparison_and_a_run_inside_it_do_not_replace_each_other(comparison):
    assert main([*FIT, "--out", "a/models/1"]) == 0
    comparison.save("b")
    before = contents()
    assert main([*COMPARE, "--out", "a", "--force"]) == 2
    assert main([*FIT, "--out", "b/models/1", "--force"]) == 2
    assert contents() == before


def described(folder):
    loaded = hp.load(folder)
    return [each.summary["command"] for each in (loaded, *getattr(loaded, "results", ()))]


@pytest.mark.parametrize("old", ["check", "compare"])
def test_a_kill_at_any_step_leaves_the_old_run_or_the_new(old, comparison, monkeypatch):
    shutil.copytree(FORMAT_1 / old, "run")
    before, steps = described("run"), count()

    def photographed(step):
        return lambda *arguments: (shutil.copytree("run", f"killed/{next(steps):03}"), step(*arguments))

    with monkeypatch.context() as patch:
        for name in ("rename", "unlink"):
            patch.setattr(Path, name, photographed(getattr(Path, name)))
        comparison.save("run", force=True)
    after, found = described("run"), [described(folder) for folder in sorted(Path("killed").iterdir())]
    change = found.index(after)
    assert 0 < change < len(found) - 5
    assert found == [before] * change + [after] * (len(found) - change)
    comparison.save("killed/001", force=True)
    assert contents("killed/001") == contents("run")


@pytest.mark.parametrize("step", range(7))
def test_ctrl_c_while_files_move_leaves_one_whole_run(step, comparison, monkeypatch):
    shutil.copytree(FORMAT_1 / "compare", "run")
    before, steps, rename = contents("run"), count(), Path.rename
    comparison.save("new")
    Path("new/report.html").unlink()
    monkeypatch.setattr(Path, "rename", lambda *paths: interrupt() if next(steps) == step else rename(*paths))
    with pytest.raises(KeyboardInterrupt):
        comparison.save("run", force=True)
    assert contents("run") == (contents("new") if step else before)


def test_a_folder_takes_one_command_at_a_time(capsys):
    with claim("run", force=False):
        assert main([*FIT, "--out", "run", "--force"]) == 2
        assert "Another command" in capsys.readouterr().err
        assert main([*FIT, "--out", "run"]) == 2
    assert main([*FIT, "--out", "run"]) == 0


def test_a_job_without_out_does_not_resume_in_a_folder_that_is_in_use(monkeypatch):
    cut_short(FIT, monkeypatch)
    (first,) = Path("runs").iterdir()
    with claim(first, force=True):
        assert main(FIT) == 0
    assert [folder == first for folder in Path("runs").iterdir() if (folder / "summary.json").exists()] == [False]


def test_only_force_resumes_over_a_finished_run(monkeypatch):
    shutil.copytree(FORMAT_1 / "check", "runs/a")
    cut_short([*FIT, "--out", "runs/a", "--force"], monkeypatch)
    assert main(FIT) == 0
    assert main([*FIT, "--out", "runs/a"]) == 2
    assert described("runs/a") == described(FORMAT_1 / "check")
    monkeypatch.setattr(Pipeline, "approximate", interrupt)
    assert main([*FIT, "--out", "runs/a", "--force"]) == 0
    assert list(contents("runs/a")) == ONE_NET


@pytest.mark.parametrize("damage", [lambda _: b"", lambda whole: whole[:999], lambda whole: whole.replace(b"?", b"@")])
def test_a_damaged_checkpoint_is_dropped(damage, monkeypatch, capsys):
    cut_short([*FIT, "--out", "run"], monkeypatch)
    (checkpoint,) = Path("run").glob("unfinished-*/*.nc")
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    assert main([*FIT, "--out", "run"]) == 0
    assert "damaged" in capsys.readouterr().err
    assert hp.load("run").summary["approximations"] == hp.fit("sine", hidden=0).summary["approximations"]


def test_a_report_replaces_only_a_report(comparison):
    comparison.save("run")
    put("data.csv")
    put("page.html", "<title>Mine</title>")
    before = contents()
    for name in ("data.csv", "page.html", "run/summary.json", "run"):
        assert main(["report", "run", "--out", name]) == 2
        with pytest.raises(hp.InputError, match=r"not a Hyperprior report|The report is HTML"):
            comparison.report(name)
    assert contents() == before
    for text in ("", "<title>Hyperprior: older</title>"):
        put("page.html", text)
        assert comparison.report("page.html").read_text() == PAGE
