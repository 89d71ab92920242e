"""Frames of any library keep their names, and names win over position."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import hyperprior as hp

pytestmark = pytest.mark.filterwarnings("ignore::hyperprior.HyperpriorWarning")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=40), "b": RNG.normal(size=40)})
Y = (X["a"] - 3 * X["b"] + RNG.normal(0, 0.1, 40)).rename("z")
LIBRARIES = {
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "dataset": xr.Dataset.from_dataframe,
    "dataarray": xr.DataArray,
    "records": lambda frame: frame.to_records(index=False),
    "dicts": lambda frame: frame.to_dict("records"),
}


def fit(x=X, y=Y, **options):
    return hp.fit(x, y, hidden=0, restarts=1, **options)


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_are_matched_by_name(library):
    result = fit(LIBRARIES[library](X), LIBRARIES[library](Y.to_frame()))
    assert (result.summary["model"]["inputs"], result.summary["model"]["targets"]) == (["a", "b"], ["z"])
    pd.testing.assert_frame_equal(result.predict(LIBRARIES[library](X[["b", "a"]])), fit().predict(X))


def test_one_row_may_be_a_dict_or_a_series():
    result, row = fit(), X.iloc[0][["b", "a"]]
    for given in (row, row.to_dict()):
        pd.testing.assert_frame_equal(result.predict(given), result.predict(X[:1]))


def test_indexes_in_different_orders_are_refused():
    for options in ({"y": Y[::-1]}, {"test": (X, Y[::-1])}):
        with pytest.raises(hp.InputError, match=r"y\.loc\[X\.index\]"):
            fit(**options)
    assert fit(X[5:], Y[5:].reset_index(drop=True)).summary["rows_used"] == 35


def test_a_named_index_is_left_out_unless_chosen():
    indexed = X.assign(z=Y).set_index("a")
    assert fit(indexed, None, target="z").summary["model"]["left_out"] == {"a": "the index"}
    assert sorted(fit(indexed, None, target="z", inputs="a,b").summary["model"]["used"]) == ["a", "b"]


def test_integer_categories_match_across_types(tmp_path):
    codes = np.resize([1, 2, 10], 40)
    result = fit(X.assign(g=pd.Categorical(codes)), Y + 5 * (codes == 2))
    assert result.summary["model"]["categories"] == {"g": ["1", "2", "10"]}
    X.assign(g=codes * 1.0).to_csv(tmp_path / "new.csv", index=False)
    expected = fit(X.assign(g=codes), Y + 5 * (codes == 2), categorical="g").predict(X.assign(g=codes))
    for rows in (X.assign(g=codes * 1.0), X.assign(g=codes.astype(str)), tmp_path / "new.csv"):
        pd.testing.assert_frame_equal(result.predict(rows), expected)


@pytest.mark.parametrize(("effect", "levels"), [(0, ["F", "m"]), (2, ["F", "M", "m"])])
def test_case_makes_a_category_only_where_the_target_shows_it(effect, levels):
    g = np.resize(["m", "F", "m", "M"], 40)
    assert fit(X.assign(g=g), Y + effect * (g == "M")).summary["model"]["categories"]["g"] == levels


@pytest.mark.parametrize(
    ("values", "constant"),
    [
        ([0.3, float(np.float32(0.3))], True),
        ([0.0, 0.1 + 0.2 - 0.3], True),
        ([1.6e-19, 3.2e-19], False),
        ([1.7e9, 1.7e9 + 1], False),
    ],
)
def test_rounding_is_told_from_small_differences(values, constant):
    assert ("c" not in hp.build_problem(X.assign(c=np.resize(values, 40)), Y).network.inputs) == constant


@pytest.mark.parametrize(
    ("values", "far"),
    [
        (np.r_[np.linspace(0, 300, 39), -999], [-999]),
        (np.r_[np.resize([1, 2, 3], 30), [99] * 10], [99]),
        (np.r_[np.linspace(1, 2, 38), -9999, 350], [-9999, 350]),
        (np.resize(10.0 ** np.arange(-3, 5), 40), None),
        (np.r_[np.zeros(39), 1], None),
        (np.linspace(60, 99, 40), None),
    ],
)
def test_far_values_are_told_from_long_tails(values, far):
    assert [each["values"] for each in fit(X.assign(c=values)).summary["far_values"]] == ([far] if far else [])
