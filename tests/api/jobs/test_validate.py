import json

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp
from hyperprior.cli import main

from cases import linear_data

X, Y = linear_data(150, 2)
Y = pd.DataFrame({"u": 100 + 10 * Y, "=v": linear_data(150, 2, noise=1.5)[1]})
TEST = linear_data(25, 2, seed=1)[0]


@pytest.fixture(scope="module")
def run():
    return hp.check(X, Y, hidden=0, test=TEST, explain=False)


@pytest.fixture(scope="module")
def table(run):
    return run.predict(TEST, "evidence")


def verdicts(*arguments, **options):
    return hp.validate(*arguments, **options).summary["verdicts"]


def test_a_table_in_any_order_gets_the_measure_that_check_gave(run, table):
    summary = hp.validate(run, table.sample(frac=1, random_state=0)).summary
    assert summary["verdicts"] == {"predictions": "agrees"}
    ours = run.summary["approximations"]["evidence"]["measures"]["predictions"]
    assert summary["measures"]["predictions"] == pytest.approx(ours)


@pytest.mark.parametrize(("shift", "stretch"), [(0.5, 1), (0, 0.5), (0, 2)])
def test_a_wrong_mean_or_sd_differs_unless_the_tolerance_allows_it(run, table, shift, stretch):
    wrong = table.assign(mean=table["mean"] + shift * table["sd"], sd=stretch * table["sd"])
    assert verdicts(run, wrong) == {"predictions": "differs"}
    assert verdicts(run, wrong, tolerance={"predictions": 2}) == {"predictions": "agrees"}


@pytest.mark.parametrize(
    ("count", "stretch", "verdict"), [(4000, 1, "agrees"), (4000, 0.5, "differs"), (100, 1, "undecided")]
)
def test_predictive_draws(run, table, count, stretch, verdict):
    mean, sd = (table[name].to_numpy().reshape(25, 2) for name in ("mean", "sd"))
    draws = np.random.default_rng(0).normal(mean, stretch * sd, (count, 25, 2))
    assert verdicts(run, draws) == {"predictions": verdict}


def test_a_function_is_asked_outside_the_data_too(run):
    assert verdicts(run, lambda x: run.predict(x, "evidence")) == {"predictions": "agrees", "extrapolation": "agrees"}


def test_a_gaussian_gets_every_verdict_that_it_allows(run):
    gaussian = run.approximations["evidence"]
    given = {"w": gaussian.w, "covariance": gaussian.covariance, "beta": gaussian.beta}
    everything = dict.fromkeys(["hyperparameters", "predictions", "error_bars", "extrapolation"], "agrees")
    assert verdicts(run, given) == everything
    assert verdicts(run, given | {"alpha": 100 * gaussian.alpha}) == everything | {"hyperparameters": "differs"}
    assert verdicts(run, given | {"covariance": 4 * gaussian.covariance.diagonal()})["error_bars"] == "differs"


def test_a_second_reference_agrees_with_or_without_its_precisions(checked):
    second = hp.sample("sine", seed=1).idata
    assert set(verdicts(checked, second).values()) == {"agrees"}
    second["posterior"] = second.posterior.to_dataset()[["w"]]
    assert list(verdicts(checked, second).values()) == ["agrees"] * 4


def test_an_uncertified_reference_decides_nothing(table):
    rough = hp.sample(X, Y, hidden=0, test=TEST, draws=50, max_draws=50)
    assert verdicts(rough, table) == verdicts(rough, table.assign(mean=0.0)) == {"predictions": "undecided"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:-1], "49 lines, but 25 test rows"),
        (lambda t: t.assign(row=t["row"] - 1), "no line for row 25"),
        (lambda t: t.drop(columns="target"), "no column 'target'"),
        (lambda t: t.assign(sd=-t["sd"]), "sd must be positive"),
        (lambda t: t.assign(mean=t["mean"].mask(t["row"] == 3)), "for row 3"),
        (lambda t: {"mean": np.zeros((25, 2)), "sd": 1.0}, r"sd has shape \(\)"),
        (lambda t: np.zeros((500, 2, 25)), r"must be \(any, 25, 2\)"),
        (lambda t: {"w": np.zeros(5), "covariance": np.eye(5), "beta": [1, 1]}, r"must be \(6\)"),
        (lambda t: {"w": np.zeros(6), "covariance": -np.eye(6), "beta": [1, 1]}, "semi-definite"),
        (lambda t: {"w": np.zeros(6), "covariance": np.eye(6)}, "needs beta"),
        (lambda t: hp.sample(X, 2 * Y, hidden=0).idata, "other data"),
        (lambda t: 3, "Give means and sds"),
    ],
)
def test_mismatches_are_named(run, table, spoil, message):
    with pytest.raises(hp.InputError, match=message):
        hp.validate(run, spoil(table))


def test_the_command_takes_what_predict_prints_and_arrays(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run.save("run")
    pd.DataFrame({"x1": [0.0, 1, np.nan, -1], "x2": [1.0, 0, 0, 2]}).to_csv("new.csv", index=False)
    main(["predict", "run", "new.csv", "--method", "exact"])
    (tmp_path / "mine.csv").write_text(capsys.readouterr().out)
    command = ["validate", "run", "--predictions", "mine.csv", "--json"]
    assert main(command) == 2
    assert main([*command, "--test", "new.csv", "--require", "predictions", "--out", "judged"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["verdicts"] == {"predictions": "agrees"}
    assert hp.load("judged").summary == summary
    assert "Your approximation can be trusted" in hp.report("judged").read_text()

    gaussian = run.approximations["evidence"]
    np.savez("mine.npz", w=gaussian.w, covariance=2 * gaussian.covariance, beta=gaussian.beta)
    command = ["validate", "run", "--predictions", "mine.npz", "--require", "error_bars"]
    assert main(command) == 1
    assert main([*command, "--tolerance", "error_bars=1.6"]) == 0
    assert main([*command, "--tolerance", "error_bars=0.2"]) == 2
