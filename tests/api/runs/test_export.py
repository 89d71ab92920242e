import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from matplotlib.figure import Figure

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.reports.paper.markup import as_latex, defused

from cases import linear_data

OLD = Path(__file__).parents[2] / "format-1"
NAMES = ["=1+1", r"50%_$\x{&#}~^", "[温度] µé"]


@pytest.fixture(scope="module")
def awkward():
    x, y = linear_data(30, 3)
    return hp.fit(pd.DataFrame(x, columns=NAMES), pd.Series(y, name="@y"), hidden=0)


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    return awkward.export(tmp_path_factory.mktemp("export"), "svg")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_every_figure_and_table_is_written_and_names_stay_text(awkward, exported):
    assert {"effect_curves", "importance", "predictions"} <= set(awkward.figures)
    for name, figure in awkward.figures.items():
        svg = (exported / f"{name}.svg").read_text()
        assert isinstance(figure, Figure) and "<path" in svg and "<image" not in svg
    for name, table in awkward.tables.items():
        read = pd.read_csv(exported / f"{name}.csv").select_dtypes("number")
        pd.testing.assert_frame_equal(read, table.select_dtypes("number"))
    effects = pd.read_csv(exported / "effects.csv")
    assert effects["input"].tolist() == ["'=1+1", *NAMES[1:]] and set(effects["target"]) == {"'@y"}
    assert r"50\%\_\$$\backslash$x\{\&\#\}" in (exported / "effects.tex").read_text()
    assert "not checked against MCMC" in (exported / "methods.md").read_text()


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_name_is_one_cell_of_text(name):
    frame = pd.DataFrame({"input": [name], "mean": [-1.5]})
    _, (cell, number) = csv.reader(io.StringIO(defused(frame).to_csv(index=False, lineterminator="\r\n"), newline=""))
    assert cell in (name, f"'{name}") and number == "-1.5"
    assert cell[0] not in "=+@\t\r"
    line = re.sub(r"\\[&%{}$]", "", as_latex(frame).split("\n")[4])
    assert line.count("&") == 1 and "%" not in line and line.count("{") == line.count("}") and line.count("$") % 2 == 0


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_without_packages(exported, checked, tmp_path):
    letters = pd.DataFrame({"name": [chr(code) + "x" for code in range(1, 0x500)], "value": 1e-30})
    tables = [path.read_text() for path in exported.glob("*.tex")] + [
        *map(as_latex, [letters, *checked.tables.values()])
    ]
    (tmp_path / "paper.tex").write_text(
        "\n\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_an_export_destroys_nothing(awkward, exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "paper")
    other = hp.fit("sine", hidden=0)
    (folder / "notes.txt").write_text("mine")
    (folder / "importance.csv").write_text("edited")
    before = contents(folder)
    with pytest.raises(hp.InputError, match="edited since"):
        other.export(folder, "svg", force=True)
    assert contents(folder) == before
    (folder / "importance.csv").unlink()
    (folder / "importance.svg").write_text("edited")
    with pytest.raises(hp.InputError, match="--force"):
        other.export(folder, "svg")
    other.export(folder, "pdf", force=True)
    left = contents(folder)
    assert [name for name in left if name.endswith(".svg")] == ["importance.svg"]
    assert (left["notes.txt"], left["importance.svg"]) == (b"mine", b"edited")
    assert left["predictions.pdf"].startswith(b"%PDF") and b"Type3" not in left["predictions.pdf"]


def test_a_report_is_not_written_into_a_pdf(awkward, tmp_path):
    with pytest.raises(hp.InputError, match="is HTML"):
        awkward.report(tmp_path / "a.PDF")
    assert not contents(tmp_path)


def test_the_methods_and_tables_have_this_runs_numbers(checked):
    from hyperprior.reports.paper.methods import bibliography, of_run

    summary, tables, methods = checked.summary, checked.tables, of_run(checked.summary)
    evidence = summary["approximations"]["evidence"]
    for wanted in (f"{summary['reference']['r_hat']:.3f}", f"γ = {evidence['gamma']:.1f}", "40 rows", "was certified"):
        assert wanted in methods
    assert set(re.findall(r"\[@(\w+)\]", methods)) == set(re.findall(r"@\w+\{(\w+),", bibliography(methods, summary)))
    verdicts = tables["verdicts"].set_index(["method", "question"])
    assert verdicts.loc[("evidence", "predictions"), "value"] == evidence["measures"]["predictions"]["value"]
    assert all(len(table.select_dtypes("number").columns) for table in tables.values())


def test_idata_names_the_weights_and_has_the_noise_in_the_users_units(checked):
    posterior, summary = checked.idata.posterior, checked.summary
    assert posterior["noise_sd"].mean() == pytest.approx(summary["reference"]["noise_sd"]["y"]["mean"])
    assert checked.idata.evidence["noise_sd"].item() == summary["approximations"]["evidence"]["noise_sd"]["y"]
    named = posterior["named_w"].sel(connection=["x → h1.1", "bias → h1.1", "h1.8 → y", "bias → y"])
    np.testing.assert_array_equal(named, posterior["w"].sel(weight=[0, 8, 23, 24]))
    assert "named_w[bias → y]" in az.summary(checked.idata, kind="stats").index


def test_all_that_leaves_an_uncertified_run_says_so():
    with pytest.warns(hp.HyperpriorWarning):
        result = hp.sample("sine", hidden=0, draws=50, max_draws=50)
    taken = []
    for take in (result.effects, lambda: result.function_draws([0.0]), result.formula, lambda: result.tables):
        with pytest.warns(hp.HyperpriorWarning, match="not certified"):
            taken.append(take())
    assert "not certified" in taken[1].attrs["warning"] and "not certified" in taken[2].replace("\n#", "")
    assert not any(table["certified"].any() for table in taken[3].values())
    assert "is not certified" in result._texts()["methods.md"] and "was certified" not in result._texts()["methods.md"]


@pytest.mark.parametrize("job", [pytest.param("check", marks=pytest.mark.slow), "compare"])
def test_runs_of_format_1_are_exported(job, tmp_path):
    assert main(["export", str(OLD / job), "--out", str(tmp_path), "--format", "svg"]) == 0
    assert {"effects.tex", "methods.md", "references.bib"} <= set(contents(tmp_path))
    assert np.isfinite(pd.read_csv(tmp_path / "effects.csv")["sd"]).all()
    assert main(["export", str(OLD / "study"), "--out", str(tmp_path)]) == 2


def test_a_notebook_gets_the_cards_and_one_figure(checked):
    html = checked._repr_html_()
    assert html.count('class="card"') >= 3 and html.count("<img") == 1 and "<body" not in html


def test_the_report_shows_effects_after_predictions(awkward, tmp_path):
    page = awkward.report(tmp_path / "report.html").read_text()
    assert page.index("predicts</h2>") < page.index("What the inputs do</h2>") < page.index("(intercept)")
    assert 'alt="Effect curves"' in page and "<th>Importance</th>" in page


def test_a_repair_is_fitted_as_check_fits_it(checked, tmp_path):
    x = np.linspace(-3, 3, 5)
    hp.fit("sine", method="averaged", out=tmp_path)
    fitted = hp.load(tmp_path)
    np.testing.assert_allclose(fitted.predict(x)["sd"], checked.predict(x, "averaged")["sd"], rtol=0.01)
    assert not np.allclose(fitted.predict(x)["sd"], fitted.predict(x, "evidence")["sd"], rtol=0.01)
    assert "averaged over the precisions" in repr(fitted)
