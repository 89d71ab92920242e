"""What is read first is short, and nothing after it says otherwise."""

import json
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import hyperprior as hp
from hyperprior.reports import hints, page, ranking, terminal, wording
from hyperprior.reports.advice import next_steps
from hyperprior.reports.figures import diagnostics, predictions
from hyperprior.reports.model_names import identifiers, labelled


@pytest.fixture
def compared():
    return json.loads((Path(__file__).parents[1] / "format-1/compare/summary.json").read_bytes())


def test_the_terminal_is_short_and_gives_each_remedy_once(checked):
    summary = deepcopy(checked.summary)
    for found in summary["approximations"].values():
        found["verdicts"] = dict.fromkeys(found["verdicts"], "differs")
    text = terminal.as_text(summary)
    said, header, _ = text.partition("Evidence (MacKay)")
    assert header and len([line for line in said.splitlines() if line.strip()]) <= 12
    assert " ".join(text.split()).count("use the reference") == 1 and "exact" not in text


def test_no_method_is_recommended_while_the_model_or_the_data_are_in_doubt(checked):
    summary = deepcopy(checked.summary)
    found = summary["approximations"]["evidence"]
    found["verdicts"] = dict.fromkeys(found["verdicts"], "agrees")
    assert "is enough" in next_steps(summary)[0]
    for doubt, wanted in (
        ({"model_check": {"passed": False}}, "Mend the model"),
        ({"far_values": [{"column": "x"}]}, "--missing"),
        ({"reference": summary["reference"] | {"certified": False}}, "--max-draws"),
    ):
        (step,) = next_steps(summary | doubt)
        assert wanted in step


def test_the_count_of_draws_is_that_of_idata(checked):
    status = wording.reference_status(checked.summary["reference"] | {"draws_spent": 77_777})
    assert "{chain} chains of {draw:,} draws".format(**checked.idata["posterior"].sizes) in status


def test_a_hint_is_firm_only_if_its_signs_agree():
    records = [("predictions", 9), ("predictions", 2), ("extrapolation", 1), ("log_evidence", 8)]
    said = hints.in_brief({"outlook": [{"question": name, "agreed": n, "among": 10} for name, n in records]})
    assert "right for the log evidence; hit or miss for predictions among the data; usually wrong for extra" in said


def test_the_band_of_the_ranks_holds_slow_chains_but_not_a_shifted_one():
    def strays(chains):
        departures, allowed = diagnostics.rank_departures(chains, 6)
        return (np.abs(departures) > allowed).any()

    slow = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(10, 4, 2500)))
    assert not any(map(strays, slow))
    assert strays(slow[0] + slow.std() * np.array([[1], [0], [0], [0]]))


def test_a_category_is_predicted_at_its_levels_only():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"kind": rng.choice(["a", "b", "c"], 60), "y": rng.normal(0, 0.05, 60)})
    rows["y"] += rows["kind"].map({"a": 1, "b": 5, "c": 2})
    ((ax,),) = (each.figure.axes for each in predictions.curves(hp.fit(rows, target="y", hidden=0)._run))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b", "c"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), [1, 5, 2], atol=0.05)


@pytest.mark.filterwarnings("ignore::hyperprior.HyperpriorWarning")
@pytest.mark.parametrize(("inputs", "target"), [("a", "y"), ("a,b", "y"), ("a,b", "high")])
def test_validate_draws_predictions_that_are_known_only_at_some_rows(inputs, target):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", "b", "y"])
    quick = {"hidden": 0, "chains": 2, "draws": 50, "max_draws": 50, "restarts": 1}
    truth = hp.sample(rows.assign(high=rows["y"] > 0), target=target, inputs=inputs, **quick)
    run = hp.validate(
        truth, lambda x: np.full(len(x), 0.7) if target == "high" else (np.full(len(x), 0.7), np.ones(len(x)))
    )._run
    ax = [*predictions.row_by_row(run), *predictions.curves(run)][0].figure.axes[0]
    (yours,) = (line for line in ax.lines if line.get_label() == "Your approximation")
    np.testing.assert_allclose(yours.get_ydata(), 0.7)


def test_models_are_labelled_for_people_and_keep_their_names_for_scripts(compared):
    assert identifiers(compared["models"]) == [model["name"] for model in compared["models"]]
    compared["models"][0] |= {"used": ["a", "b", "c"], "transform": "log"}
    compared["models"][1] |= {"used": ["a", "b"]}
    assert [model["name"] for model in labelled(compared)["models"]] == [
        "linear model, log target, all inputs (#1)",
        "1-unit tanh net, no transform, without c (#2)",
    ]


def test_a_comparison_s_headline_says_how_strong_the_lead_is(compared):
    assert "barely worth mentioning" in ranking.conclusions(compared)[0]
    compared["bayes_factors"][0]["kass_raftery"] = "strong"
    assert "a strong lead" in ranking.conclusions(compared)[0]
    assert "only by your prior odds" in ranking.conclusions(compared | {"best": 1 - compared["best"]})[0]


def test_the_occam_factor_is_the_same_in_a_comparison_and_in_a_run(compared, checked):
    terms = compared["models"][0]["laplace"] = checked.summary["approximations"]["evidence"]["log_evidence"]
    own = page.fill("report.html", checked.summary, defaultdict(list), effects=None)
    assert all(f">{terms['occam']:.2f}<" in text for text in (own, page.render_comparison(compared, defaultdict(list))))
