import html
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.inference.model_check.findings import Finding, ModelCheck
from hyperprior.inference.model_check.residuals import left_out_residuals
from hyperprior.reports import criticism, ranking, terminal
from hyperprior.reports.figures import residuals


def uneven(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, rows)
    return pd.DataFrame({"<b>[/x]": x, "y": x + 0.3 * np.exp(x) * rng.normal(size=rows)})


@pytest.fixture(scope="module")
def wrong():
    return hp.check(uneven(200, 0), target="y", hidden=0, test=uneven(200, 1), explain=False, log_evidence=False)


def test_a_failed_check_comes_first_and_nothing_is_trusted(wrong, tmp_path):
    source = wrong.report(tmp_path / "report.html").read_text()
    (finding,) = wrong.summary["model_check"]["findings"]
    for text in (" ".join(repr(wrong).split()), html.unescape(source)):
        assert "be trusted" not in text
        assert text.index(finding["sentence"]) < text.index("--likelihood varying") < text.index("MacKay's")
        assert "agrees with this model's posterior on α and β" in text
    assert "<b>[/x]" not in source
    assert source.index('alt="Uneven noise: y"') < source.index('alt="Predictions"')


def test_a_sound_model_passes_and_is_trusted(checked):
    assert checked.summary["model_check"] == {"passed": True, "findings": []}
    assert repr(checked).startswith("Model check passes") and "can be trusted" in repr(checked)


def test_uncertified_draws_qualify_the_check(wrong):
    doubtful = wrong.summary | {"reference": wrong.summary["reference"] | {"certified": False}}
    assert "only the fits that were sampled" in " ".join(terminal.as_text(doubtful).split())
    assert "only the fits" not in " ".join(repr(wrong).split())


def test_validate_says_when_the_predictor_beats_the_reference(wrong):
    def said(sd):
        judged = hp.validate(wrong, lambda rows: (rows.iloc[:, 0].to_numpy(), sd(rows.iloc[:, 0].to_numpy())))
        # It says so whether or not the check had the power to see why.
        return " ".join(terminal.as_text(judged.summary | {"model_check": {"passed": True, "findings": []}}).split())

    true, vague = said(lambda x: 0.3 * np.exp(x)), said(lambda x: 10 + 0 * x)
    assert "predicts y better than the reference" in true and "trusted" not in true
    assert "better than the reference" not in vague and "should not be trusted" in vague


def test_require_model_sets_the_exit_status(tmp_path, capsys):
    rows = uneven(200, 0)
    even = rows.assign(y=np.random.default_rng(1).normal(size=200))
    for name, table, status in (("uneven", rows, 1), ("even", even, 0)):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        options = ["--target", "y", "--hidden", "0", "--out", str(tmp_path / name), "--json", "--require", "model"]
        assert main(["sample", str(tmp_path / f"{name}.csv"), *options]) == status
        assert json.loads(capsys.readouterr().out)["model_check"]["passed"] == (not status)


def test_every_kind_of_finding_has_its_own_picture(wrong):
    told = {"target": "y", "sentence": "", "remedy": "", "size": 1.0, "p": 0.0}
    special = {"range": {"bound": 0.0}, "calibration": {"of_class": "up"}}
    every = [Finding(kind=kind, **special.get(kind, {}), **told) for kind in criticism.KIND_NAMES]
    run = wrong._run.noting(model_check=ModelCheck(passed=False, findings=every))
    (number,) = left_out_residuals(run.draws, run.data)
    of_class = replace(number, y=1.0 * (number.y > 0), fit=expit(number.fit), of_class="up")
    assert len({picture.caption for picture in residuals.findings(run, [number, of_class])}) == len(every)


def test_compare_shows_each_model_s_check_and_warns_of_a_winner_that_fails(wrong, checked):
    terms = {"log_evidence": {"value": 0.0, "se": 0.1, "certified": True}, "laplace": {"value": 0.0}}
    terms |= {"loo": {"value": 0.0, "se": 1.0}, "reference_certified": True, "probability_known": False}
    models = [
        terms | {"name": name, "rank": rank, "model_check": result.summary["model_check"]}
        for rank, (name, result) in enumerate([("first", wrong), ("second", checked)])
    ]
    for model in models:
        model |= {"probability": 0.5, "probability_se": 0.1}
    summary = {"models": models, "checked": True, "tied_with_best": [], "prior_width": [], "laplace_best": 0}
    summary["bayes_factors"] = [{"better": 0, "worse": 1, "tie": True}]
    assert [row[-1] for row in ranking.table(summary)] == ["Model check", "fails: uneven noise", "passes"]
    said = [" ".join(ranking.conclusions(summary | {"best": best, "laplace_agrees": True})) for best in (0, 1)]
    assert "first fails the model check." in said[0] and "--likelihood varying" in said[0] and "fails" not in said[1]
