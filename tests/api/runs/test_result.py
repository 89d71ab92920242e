import json

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import hyperprior as hp

from cases import linear_data


@pytest.fixture(scope="module")
def folder(checked, tmp_path_factory):
    return checked.save(tmp_path_factory.mktemp("run"))


def test_the_posterior_file_works_in_arviz_alone(folder):
    tree = xr.load_datatree(folder / "posterior.nc")
    for name in ("alpha", "beta", "w", "W", "chi2"):
        assert tree.posterior[name].dims[:2] == ("chain", "draw")
    assert tree.predictions["f"].dims == ("chain", "draw", "row", "target")
    assert tree.predictions.sizes["row"] == 30
    assert az.summary(tree, var_names=["alpha", "beta", "W", "chi2"], round_to=4)["r_hat"].max() <= 1.01
    assert 3 < az.loo(tree).p < 12
    np.testing.assert_allclose(tree.posterior["W"].sum("group"), (tree.posterior["w"] ** 2).sum("weight"))


def test_saved_quantities_are_in_the_users_units():
    x, y = linear_data(20, 2)
    y = 500 + 100 * y
    tree = hp.sample(x, y, hidden=0, test=x).idata
    np.testing.assert_array_equal(tree.observed_data["y"][:, 0], y)
    noise_sd = y.std() / np.sqrt(tree.posterior["beta"].values[:, :, None])
    expected = stats.norm.logpdf(y[:, None], tree.predictions["f"], noise_sd)
    np.testing.assert_allclose(tree.log_likelihood["y"], expected, atol=1e-9)


def test_a_run_loads_whole(checked, folder):
    loaded, x = hp.load(folder), np.linspace(-3, 3, 5)
    assert loaded.summary == checked.summary == json.loads((folder / "summary.json").read_text())
    assert repr(loaded) == repr(checked)
    for method in ("reference", "evidence", "exact"):
        pd.testing.assert_frame_equal(loaded.predict(x, method), checked.predict(x, method))
    before = (folder / "report.html").read_text()
    assert hp.report(folder).read_text() == before


def test_an_earlier_run_is_kept_unless_forced(checked, tmp_path):
    checked.save(tmp_path)
    for attempt in (lambda: checked.save(tmp_path), lambda: hp.fit("sine", out=tmp_path)):
        with pytest.raises(hp.InputError, match="--force"):
            attempt()
    assert hp.load(tmp_path).summary == checked.summary
    hp.fit("sine", out=tmp_path, force=True)
    assert hp.load(tmp_path).summary["job"] == "fit"


def test_a_failure_in_plotting_keeps_the_numbers(checked, tmp_path, monkeypatch):
    monkeypatch.setattr("hyperprior.reports.page.render", lambda run: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        checked.save(tmp_path)
    assert hp.load(tmp_path).summary == checked.summary


def test_damaged_and_newer_runs_are_refused(checked, tmp_path):
    (tmp_path / "posterior.nc").write_text("nonsense")
    with pytest.raises(hp.InputError, match="damaged"):
        hp.load(tmp_path)
    xr.DataTree(xr.Dataset(attrs={"summary": '{"format": 99}'})).to_netcdf(tmp_path / "posterior.nc")
    with pytest.raises(hp.InputError, match="Upgrade"):
        hp.load(tmp_path)


def test_predictions_keep_missing_rows_and_match_columns_by_name(checked):
    table = checked.predict(pd.DataFrame({"other": list("abc"), "X": [0.5, np.nan, 3.0]}), level=0.5)
    assert list(table) == ["row", "target", "mean", "sd", "lower", "upper", "outside"]
    assert table["outside"].tolist() == [False, False, True]
    assert table["row"].tolist() == [1, 2, 3]
    assert table.loc[1, "mean":"upper"].isna().all()
    assert abs(table.loc[0, "mean"] - np.sin(1)) < table.loc[0, "sd"] < table.loc[2, "sd"]
    assert table.loc[0, "upper"] - table.loc[0, "lower"] == pytest.approx(2 * 0.6745 * table.loc[0, "sd"], rel=0.05)
    with pytest.raises(hp.InputError, match="no column 'x'"):
        checked.predict(pd.DataFrame({"z": [1.0]}))


def test_scores_match_the_predictions(checked):
    x, y = hp.datasets.sine(rows=30, seed=1)
    table, y, score = checked.predict(x, "evidence"), y["y"], checked.summary["test"]["evidence"]["y"]
    assert score["rmse"]["value"] == pytest.approx(np.sqrt(np.mean((table["mean"] - y) ** 2)))
    assert score["log_score"]["value"] == pytest.approx(stats.norm.logpdf(y, table["mean"], table["sd"]).mean())
    assert score["coverage"]["value"] == pytest.approx(y.between(table["lower"], table["upper"]).mean())
    assert score["log_score_vs_reference"]["se"] < score["log_score"]["se"] / 2


def test_a_result_shows_its_verdicts(checked):
    for text in (repr(checked), checked._repr_html_()):
        assert "certified" in text
        assert "Extrapolation" in text
