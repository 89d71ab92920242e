import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import hyperprior as hp

CLEAN = "a,b,y\n1.5,2,3.25\n-2.5,1,0.5\n0.25,7,1\n"


def read(tmp_path, text, target="y"):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return hp.build_problem(path, target=target, standardize=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("y", " Y "),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Trial results\n\n" + CLEAN,
        "Trial results,,\n" + CLEAN,
        "# made in May, by hand\n" + CLEAN,
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "|").replace("-", "−"),
        "Results, May 2024\n" + CLEAN,
        "id,a,b,y\n1,1.5,2,3.25\n2,-2.5,1,0.5\n3,0.25,7,1\n",
        "car,a,b,y\nMini,1.5,2,3.25\nVan,-2.5,1,0.5\nBus,0.25,7,1\n",
        'a,b,y\n"1,5",2,"3,25"\n"-2,5",1,"0,5"\n"0,25",7,1\n',
        CLEAN + "4,NA,1\n5,1,\n",
        '"","a","b","y"\n"1",1.5,2,3.25\n"2",-2.5,1,0.5\n"3",0.25,7,1\n',
    ],
)
def test_ordinary_variants_read_alike(tmp_path, text):
    problem = read(tmp_path, text)
    assert problem.network.inputs == ("a", "b")
    np.testing.assert_array_equal(np.hstack([problem.x, problem.y]), [[1.5, 2, 3.25], [-2.5, 1, 0.5], [0.25, 7, 1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("\n\n", "no rows"),
        (CLEAN.replace("7", "7e300"), "too large"),
        ("a,y\n", "no rows"),
        ("1,2\n3,4\n5,6\n", "no header, so the columns are: 1, 2"),
        (CLEAN.replace("7", "seven"), "'b' holds 'seven' in row 3"),
        (CLEAN.replace("7", "inf"), "'b' holds 'inf' in row 3"),
        (CLEAN.replace("b", "a"), "named 'a'"),
        (CLEAN.replace("y", "z"), "no column 'y'. The columns are: a, b, z"),
        (CLEAN + "1,2,3,4\n", "Line 5 .* has a value, '4', under no column name"),
        ("a;y\n1,200;1\n3,400;2\n", "'1,200'"),
        ("a;y\n1.234;1,5\n3;2,5\n", "'1.234'.*--decimal"),
        ("a;y\n1.5;1\n3,5;2\n4,5;3\n", "'1.5'.*mixes decimal commas and points"),
        ("a,y\n2024-01-02,1\n2024-01-03,2\n2024-02-01,4\n", "'a' holds '2024-01-02' in row 1.*a date.*--drop"),
        ("y,a\n1,3/1/24\n2,4/1/24\n", "a date"),
        ("a,y\n12%,1\n15%,2\n12%,4\n", "not a plain number"),
        ("y,note\n" + "".join(f"{i},remark {i % 12}\n" for i in range(14)), "'note'.*12 different values"),
        ("a,y\n1,low\n2,0.5\n3,1.5\n", "'y' holds 'low' in row 1"),
        (CLEAN.replace("7", "\0"), "NULL byte"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("a,y\n1,2\n", "At least 2 rows"),
    ],
)
def test_unusable_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(hp.InputError, match=message):
        read(tmp_path, text)


def test_every_shape_of_array_and_frame_is_the_same_problem():
    x, y = np.array([0.0, 1, 3, 4]), np.array([1.0, 0, 2, 5])
    expected = hp.build_problem(x[:, None], y[:, None])
    for pair in [(x, y), (x.tolist(), y.astype("float32")), (pd.DataFrame({"x": x}), pd.Series(y, name="y"))]:
        problem = hp.build_problem(*pair)
        assert problem.network == expected.network
        np.testing.assert_array_equal(np.hstack([problem.x, problem.y]), np.hstack([expected.x, expected.y]))


def test_a_constant_input_is_left_out_only_when_standardising():
    x, y = np.array([[0.0, 5], [1, 5], [3, 5]]), [1.0, 0, 2]
    assert hp.build_problem(x, y).network.inputs == ("x1",)
    assert hp.build_problem(x, y, standardize=False).network.inputs == ("x1", "x2")
    assert len(hp.fit(x, y, hidden=0).predict(x)) == 3


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2, 3], [1, 2]), {}, "3 rows, but y has 2"),
        (([1, 2, 3], [1, 1, 1]), {}, "constant"),
        (([1, 1, 1], [1, 2, 3]), {}, "No input varies"),
        ((np.zeros((2, 2, 2)), [1, 2]), {}, "table"),
        (("sine",), {"hidden": "8,x"}, "layer widths"),
        (("sine",), {"hidden": "8,0"}, "layer widths"),
        (("sine",), {"hidden": 10**6}, "limit"),
        (("sine",), {"groups": "each"}, "single, layer, ard"),
        (("sine",), {"drop": "z"}, "no column 'z'"),
        (([1, np.inf, 3], [1, 2, 3]), {}, "'inf' in row 2"),
        (([1, 2, 3e12], [1, 2, 3]), {"standardize": False}, "too large"),
        ((np.arange(100_001), np.arange(100_001)), {}, "limit is 100,000"),
        (("sinus",), {}, "built-in problems are sine and robot-arm"),
    ],
)
def test_unusable_arguments_name_the_cause(arguments, options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.build_problem(*arguments, **options)


def test_a_mistyped_keyword_lists_the_options():
    with pytest.raises(TypeError, match=r"'hiden'.*hidden"):
        hp.check("sine", hiden=3)


def test_excel_parquet_and_headerless_files_read_alike(tmp_path):
    expected, frame = read(tmp_path, CLEAN), pd.read_csv(tmp_path / "table.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "A title"
    frame.to_csv(tmp_path / "t.dat", sep=" ", header=False, index=False)
    for name, target in (("t.parquet", "y"), ("t.xlsx", "Y"), ("t.dat", 3)):
        problem = hp.build_problem(tmp_path / name, target=target, standardize=False)
        np.testing.assert_array_equal(np.hstack([problem.x, problem.y]), np.hstack([expected.x, expected.y]))
    (tmp_path / "t.xlsx").write_text("not a workbook")
    with pytest.raises(hp.InputError, match="Cannot read"):
        hp.build_problem(tmp_path / "t.xlsx", target="y")


@given(
    arrays(float, st.tuples(st.integers(2, 6), st.just(3)), elements=st.floats(-1e6, 1e6)),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
    st.sampled_from(["", "A title\n", "# a comment, with; marks\n\n"]),
)
def test_any_numbers_survive_any_spelling(tmp_path_factory, values, marks, title):
    values[0, 0] = 0.5  # Something must show which mark is the decimal one.
    text = pd.DataFrame(values, columns=["a", "b", "y"]).to_csv(sep=marks[0], decimal=marks[1], index=False)
    problem = read(tmp_path_factory.mktemp("table"), (title if marks[0] != " " else "") + text)
    np.testing.assert_array_equal(np.hstack([problem.x, problem.y]), values)


ANIMALS = pd.DataFrame(
    {
        "kind": ["cat", "Dog ", "dog", "None", "ｃat.", None, "None", "dog"],
        "sex": list("fmfmmfff"),
        "age": [1, 2, 3, 4, 5, 6, 7, np.nan],
        "y": [1.0, 5.1, 4.9, 9.0, 1.2, 3.0, 9.1, 5.0],
    }
)


def test_categories_are_encoded_and_dropped_rows_counted_everywhere(tmp_path, capsys):
    ANIMALS.to_csv(tmp_path / "animals.csv", index=False)
    result = hp.fit(tmp_path / "animals.csv", target="y", hidden=0, out=tmp_path / "run", progress=True)
    assert result.summary["model"]["inputs"] == ["kind=cat", "kind=Dog", "kind=None", "sex=m", "age"]
    assert (result.summary["rows_used"], result.summary["rows_dropped"]) == (6, 2)
    assert "2 more dropped" in capsys.readouterr().err
    assert "2 more dropped" in (tmp_path / "run" / "report.html").read_text()

    loaded = hp.load(tmp_path / "run")
    new = pd.DataFrame({"AGE": [3, 3, 3], "sex": ["f", "f", None], "kind": ["DOG", "cat", "cat"]})
    np.testing.assert_allclose(loaded.predict(new)["mean"], [5, 1, np.nan], atol=0.3)
    with pytest.raises(hp.InputError, match="'kind' holds 'eel' in row 1, a category that was not in training"):
        loaded.predict(new.assign(kind="eel"))
    with pytest.raises(hp.InputError, match="no column 'sex'"):
        loaded.predict(new.drop(columns="sex"))


@pytest.mark.parametrize("choice", [{"inputs": "sex,age"}, {"inputs": ["Age", "sex"]}, {"drop": "kind"}])
def test_columns_can_be_chosen(choice):
    problem = hp.build_problem(ANIMALS, target="y", **choice)
    assert (problem.network.inputs, len(problem.y)) == (("sex=m", "age"), 7)
