"""The files in tests/awkward. Each stands for a kind of fault, and a right noise sd is that of least squares."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp

AWKWARD = Path(__file__).parents[2] / "awkward"
pytestmark = pytest.mark.filterwarnings("ignore::hyperprior.HyperpriorWarning")


def fit(name, target="y", **options):
    return hp.fit(AWKWARD / name, target=target, hidden=0, restarts=1, **options)


@pytest.mark.parametrize(
    ("name", "options", "rows", "used", "noise"),
    [
        ("savetxt_train.csv", {}, 24, ["a", "b"], 0.27),
        ("hash_header.csv", {}, 12, ["# of rooms"], 0.17),
        ("numbered_header.txt", {"target": 3}, 24, ["1", "2"], 0.27),
        ("total.csv", {}, 12, ["x"], 0.17),
        ("quotes.csv", {}, 12, ["x", "note"], 0.18),
        ("sparse_notes.csv", {}, 24, ["a", "b"], 0.27),
        ("genotype.csv", {}, 12, ["x", "geno"], 0.18),
        ("preamble.txt", {}, 24, ["a", "b"], 0.27),
        ("r_write_table.txt", {}, 20, ["x", "w"], 0.32),
        ("question_mark.csv", {}, 23, ["a", "b"], 0.26),
        ("extra_sheet.xlsx", {}, 24, ["temp", "load", "site"], 0.52),
        ("kids.csv", {}, 12, ["x", "kids"], 0.15),
        ("id.csv", {}, 60, ["x"], 0.25),
        ("sentinel.csv", {"missing": -999}, 58, ["x"], 0.24),
    ],
)
def test_the_right_rows_and_columns_are_fitted(name, options, rows, used, noise):
    summary = fit(name, beta="loguniform:0.01,1e10", **options).summary  # Its peak is that of least squares.
    assert (summary["rows_used"], summary["model"]["used"]) == (rows, used)
    assert list(summary["approximations"]["evidence"]["noise_sd"].values()) == pytest.approx([noise], rel=0.1)


def test_what_is_ambiguous_is_asked_and_an_option_settles_it():
    with pytest.raises(hp.InputError, match=r"'60 kg'.*Remove its units"):
        fit("kg.csv")
    assert fit("kg.csv", categorical="mass").summary["model"]["categories"]["mass"][0] == "60 kg"
    with pytest.raises(hp.InputError, match=r"'NA'.*--categorical 'region' or --missing NA"):
        fit("region_na.csv")
    assert fit("region_na.csv", missing="NA").summary["rows_used"] == 16
    kept = fit("region_na.csv", categorical="region")
    assert kept.summary["rows_used"] == 24
    assert kept.predict(AWKWARD / "region_na.csv")["mean"].notna().all()


def test_a_commented_header_is_matched_by_name():
    assert fit("plain_train.csv").predict(AWKWARD / "savetxt_new.csv")["mean"][0] == pytest.approx(37.5, abs=0.1)


def test_rows_keep_their_place_and_those_outside_are_marked():
    result = fit("train.csv")
    table = result.predict(AWKWARD / "blank_row.csv")
    assert (table["row"].tolist(), table["mean"].isna().tolist()) == ([1, 2, 3], [False, True, False])
    assert not result.predict(AWKWARD / "train.csv")["outside"].any()
    with pytest.warns(hp.HyperpriorWarning, match="'load' is far outside the data in 24 of 24 rows"):
        assert result.predict(AWKWARD / "other_units.csv")["outside"].all()


def test_a_column_that_varies_by_rounding_is_constant():
    means = fit("near_constant.csv").predict(AWKWARD / "near_constant_new.csv")["mean"]
    np.testing.assert_allclose(means, 10, atol=0.5)


def test_booleans_match_between_a_frame_and_a_file():
    path = AWKWARD / "bool_column.csv"
    frame = pd.read_csv(path)
    expected = hp.fit(frame, target="y", hidden=0).predict(frame)
    for data, options, rows in [(frame, {}, path), (path, {}, frame), (path, {"categorical": "flag"}, frame)]:
        pd.testing.assert_frame_equal(hp.fit(data, target="y", hidden=0, **options).predict(rows), expected)


def test_far_values_are_named_first_and_nothing_is_trusted_over_them(tmp_path):
    with pytest.warns(hp.HyperpriorWarning, match=r"-999 \(lines 5, 19\).*--missing -999"):
        result = hp.check(AWKWARD / "sentinel.csv", target="y", hidden=0, explain=False, log_evidence=False)
    assert result.summary["approximations"]["evidence"]["verdicts"]["predictions"] == "agrees"
    assert repr(result).startswith("Note: Column 'x' holds -999")
    assert "trusted" not in repr(result)
    page = result.report(tmp_path / "report.html").read_text()
    assert "trusted for" not in page
    assert page.index("holds -999") < page.index("agrees with this model")


def test_a_word_for_missing_is_saved_with_the_run(tmp_path):
    command = fit("sentinel.csv", missing=-999, out=tmp_path).summary["command"]
    assert "--missing=-999" in command
    assert hp.load(tmp_path).predict([0.5, -999.0])["mean"].isna().tolist() == [False, True]
