import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import roc_auc_score

import hyperprior as hp
from hyperprior.inference.diagnosis.signs import track_record

HELD_OUT = np.arange(160) >= 80


@given(st.integers(0, 10**6), st.sampled_from([-3.0, 3.0]))
def test_a_real_sign_earns_its_place_in_either_direction(seed, shift):
    rng, agrees = np.random.default_rng(seed), np.arange(160) % 2 == 0
    values = rng.normal(size=160) + shift * agrees
    record = track_record(values, agrees, HELD_OUT)
    assert record.earned
    assert record.auc.value == pytest.approx(roc_auc_score(agrees[HELD_OUT], shift * values[HELD_OUT]))
    assert record.below[0] + record.above[0] == 40


def test_noise_earns_nothing_and_the_error_is_its_spread():
    rng = np.random.default_rng(0)
    records = [track_record(rng.normal(size=160), rng.random(160) < 0.4, HELD_OUT) for _ in range(400)]
    assert not any(record.earned for record in records)
    z = [(record.auc.value - 0.5) / record.auc.se for record in records]
    assert abs(np.std(z) - 1) < 4 / np.sqrt(2 * 400)


def test_a_sign_that_turns_round_on_held_out_data_earns_nothing():
    agrees = np.arange(160) % 2 == 0
    assert not track_record((agrees ^ HELD_OUT).astype(float), agrees, HELD_OUT).earned


def test_fit_quotes_signs_only_for_the_kind_of_net_that_the_map_has(tmp_path):
    result = hp.fit("sine")
    found = result.summary["approximations"]["evidence"]
    assert found["signs"]["gamma_per_row"] == pytest.approx(found["gamma"] / 40)
    assert found["outlook"]
    page = result.report(tmp_path / "report.html").read_text()
    assert "usually wrong for extrapolation" in " ".join(repr(result).split())
    for line in found["outlook"]:
        assert (found["signs"][line["sign"]] > line["cut"]) == (line["side"] == "above")
        assert f"agreed on {line['agreed']} of {line['among']}" in page
    for other in ({"hidden": 0}, {"groups": "ard"}, {"restarts": 1}):
        assert "Hints" not in repr(hp.fit("sine", **other))
