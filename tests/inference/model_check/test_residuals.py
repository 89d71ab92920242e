import numpy as np
import pytest

from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.model_check.residuals import left_out_residuals

from cases import exact_linear_draws, linear_data, with_ones


def refitted_without_each(x, y, alpha, beta):
    design, scores = with_ones(x), []
    for row in range(len(y)):
        others, rest = np.delete(design, row, 0), np.delete(y, row)
        covariance = np.linalg.inv(alpha * np.eye(design.shape[1]) + beta * others.T @ others)
        mean, variance = design[row] @ covariance @ others.T @ rest * beta, design[row] @ covariance @ design[row]
        scores.append((y[row] - mean) / np.sqrt(variance + 1 / beta))
    return np.array(scores)


def test_residuals_are_those_of_refitting_without_each_row():
    x, y = linear_data(30, 7)
    (found,) = left_out_residuals(*exact_linear_draws(x, y))
    exact, plain = refitted_without_each(x, y, 1, 4), 2 * (y - found.fit)
    assert np.sqrt(np.mean((found.z - exact) ** 2)) < 0.05 < np.sqrt(np.mean((plain - exact) ** 2)) / 2


def test_an_outlier_that_the_fit_bends_to_is_not_hidden():
    x, y = linear_data(40, 1)
    x[7], y[7] = 10.0, 0.0
    y[7] = np.polyval(np.polyfit(np.delete(x, 7), np.delete(y, 7), 1), 10.0) + 6
    draws, data = exact_linear_draws(x, y)
    (found,) = left_out_residuals(draws, data)
    assert found.hard[7] and abs(2 * (y[7] - found.fit[7])) < 3
    # 1 − v is about 0.2, and is known to about 15% from 1,000 draws.
    assert found.z[7] == pytest.approx(refitted_without_each(x, y, 1, 4)[7], rel=0.25)
    (finding,) = check_model(draws, data).findings
    assert finding.kind == "outliers" and "row 8 " in finding.sentence


def test_rows_that_cannot_be_left_out_raise_no_alarm_and_are_counted():
    check = check_model(*exact_linear_draws(*linear_data(60, 50)))
    assert check.passed and check.hard_rows > 20


def test_one_wild_row_among_very_many_is_found():
    x, y = linear_data(100_000, 2)
    assert check_model(*exact_linear_draws(x, y)).passed
    y[77_777] = -99
    (finding,) = check_model(*exact_linear_draws(x, y)).findings
    assert "-99 in row 77778" in finding.sentence
