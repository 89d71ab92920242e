import numpy as np
import pandas as pd
import pytest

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
        ("a,y\n", "no rows"),
        ("1,2\n3,4\n5,6\n", "no header"),
        (CLEAN.replace("7", "seven"), "'b' holds 'seven' in row 3"),
        (CLEAN.replace("7", "inf"), "'b' holds 'inf' in row 3"),
        (CLEAN.replace("b", "a"), "named 'a'"),
        (CLEAN.replace("y", "z"), "no column 'y'. The columns are: a, b, z"),
        (CLEAN + "1,2,3,4\n", "Row 4 .* has 4 values"),
        ("a;y\n1,200;1\n3,400;2\n", "'1,200'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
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
        (("sinus",), {}, "built-in problems are sine and robot-arm"),
    ],
)
def test_unusable_arguments_name_the_cause(arguments, options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.build_problem(*arguments, **options)


def test_a_mistyped_keyword_lists_the_options():
    with pytest.raises(TypeError, match=r"'hiden'.*hidden"):
        hp.check("sine", hiden=3)
