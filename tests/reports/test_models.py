"""Each kind of model reads rightly in the report and the terminal."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp
from hyperprior.reports.figures import predictions

QUICK = {"hidden": 0, "draws": 200, "max_draws": 400, "restarts": 1}
NOISE_TALK = r"β|χ²|[Nn]oise (sd|level|precision)|RMSE|coverage"


def table(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    kind = np.array(["<i>low", "middle", "高"])[np.digitize(a + 0.5 * rng.normal(size=rows), [-0.5, 0.5])]
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "size": np.exp(5 + a + 0.2 * rng.normal(size=rows))})


def words(result, folder):
    """Of the page, without its pictures and tags; and of the terminal."""
    source = result.report(folder / "report.html").read_text()
    text = " ".join(
        (html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", source, flags=re.S)) + repr(result)).split()
    )
    assert not re.search(r"\b(nan|None)\b", text)
    return text


def test_a_classifier_s_report_has_its_own_figures_and_no_noise(tmp_path):
    result = hp.check(table(), target="kind", inputs="a,b", test=table(seed=1), log_evidence=False, **QUICK)
    text = words(result, tmp_path)
    assert not re.findall(NOISE_TALK, text)
    for wanted in ("2-3 linear model", "softmax", "<i>low", "The boundary between", "From the test rows", "Brier"):
        assert wanted in text


def test_a_transformed_target_is_drawn_in_the_user_s_units(monkeypatch):
    rows = table()
    run = hp.fit(rows, target="size", inputs="a", hidden=0, transform="log", likelihood="varying")._run
    monkeypatch.setattr(predictions, "picture", lambda title, figure, caption: figure)
    along, curve = predictions.curves(run)[0].axes[0].lines[0].get_data()
    inside = np.abs(along) < 1.5
    np.testing.assert_allclose(curve[inside], np.exp(5 + along[inside]), rtol=0.2)
    noise = predictions.noise(run)[0].axes[0]
    assert noise.get_ylabel() == "noise sd of log size"
    assert np.median(noise.lines[0].get_ydata()) == pytest.approx(0.2, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "wanted"),
    [
        ({"target": "size", "likelihood": "student:2"}, "Student's of 2 degrees"),
        ({"target": "size", "likelihood": "varying", "transform": "cbrt"}, "typical noise sd (cbrt size)"),
        ({"target": "size", "transform": "log", "weights": np.linspace(1, 3, 60)}, "each row's precision is β ×"),
        ({"target": "size", "transform": "log", "activation": "relu"}, "ReLU net"),
        ({"target": "kind", "groups": "ard"}, "softmax"),
    ],
)
def test_every_job_reports_on_every_model(model, wanted, tmp_path):
    given = {"inputs": "a,b", "restarts": 2, "hidden": 2} | model
    sampled, test = given | {"draws": 200, "max_draws": 400}, table(seed=1)
    checked = hp.check(table(), test=test, **sampled)
    single = [checked, hp.fit(table(), **given), hp.validate(checked, checked.idata)]
    texts = [words(result, tmp_path) for result in single]
    assert all(wanted in text for text in texts)
    compared = words(hp.compare(table(), test=test, **sampled | {"hidden": [0, 1]}), tmp_path)
    assert "Model check" in compared
    calibrated = words(hp.calibrate(table(), simulations=20, **sampled | {"hidden": 0}), tmp_path)
    assert model["target"] != "kind" or not re.findall(NOISE_TALK, " ".join([*texts, compared, calibrated]))
