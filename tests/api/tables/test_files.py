"""Files as people save them read as the clean one does, or are refused by cause."""

import csv
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import hyperprior as hp
from hyperprior.options import Options
from hyperprior.tables.define import define
from hyperprior.tables.training import load_table

ROWS = "1.5,2,3.25\n-2.5,1,0.5\n0.25,7,1\n4.5,3,8.5\n3.5,9,2.75\n6.5,4,5.5\n"
CLEAN = "a,b,y\n" + ROWS
VALUES = np.loadtxt(io.StringIO(ROWS), delimiter=",")
SPACED = ROWS.replace(",", " ")


def labelled(labels, rows=ROWS, separator=","):
    return "".join(f"{label}{separator}{row}\n" for label, row in zip(labels, rows.splitlines(), strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def read(path, target="y", **keywords):
    options = Options(target=target, hidden=0, **keywords)
    return define(load_table(path, None, options), options)


def numbers(definition):
    return np.hstack([definition.data.x, definition.data.y])


FORMS = {
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": ("Größe in µm\n" + CLEAN).encode("cp1252"),
    "savetxt": "# a b y\n" + SPACED,
    "savetxt under a comment": "# the y values\n# a b y\n" + SPACED,
    "savetxt with commas in the header alone": "# a,b,y\n" + SPACED,
    "savetxt with commas in the rows alone": "# a b y\n" + ROWS,
    "statistics": "plot,a,b,y\n" + labelled("ABCDEF") + "Mean,2.29,4.33,3.58\nSE,1.3,1.26,1.22\nN,6,6,6\n",
    "percent": "% a,b,y\n" + ROWS,
    "label": "Data: a b y\n" + SPACED,
    "commented label": "# columns: a,b,y\n" + ROWS,
    "write.table": '"a" "b" "y"\n' + labelled([f'"row {i}"' for i in range(6)], SPACED, " "),
    "write.table with commas": '"a","b","y"\n' + labelled([f'"{i}"' for i in range(1, 7)]),
    "write.table of a subset": '"a","b","y"\n' + labelled([f'"{i}"' for i in (3, 8, 9, 12, 20, 31)]),
    "long preamble": "".join(f"Setting {i}, as agreed, in May\n" for i in range(90)) + "a b y\n" + SPACED,
    "preamble of numbers": "".join(f"Gain {i},{i}.5\n" for i in range(90)) + CLEAN,
    "preamble that names the target": "Target,y\nRows,6\n\n" + CLEAN,
    "preamble over semicolons": "Run 1, 2, 3\nGain, 12\n" * 30 + CLEAN.replace(",", ";").replace(".", ","),
    "tabs and spaces": "a b\ty\n" + ROWS.replace(",", "\t").replace("\t", " ", 3),
    "tab then spaces": "a\tb  y\n" + "".join(row.replace(" ", "\t", 1) for row in SPACED.splitlines(True)),
    "commas and tabs": CLEAN.replace(",", ",\t"),
    "tabs that line up": "a\tb\ty\n" + ROWS.replace(",", "\t\t"),
    "spaces and decimal commas": "a b y\n" + SPACED.replace(".", ","),
    "units": "a,b,y\nm/s2,kg,°C\n" + ROWS,
    "groups above": "Inputs,,Output\n" + CLEAN,
    "header again": CLEAN.replace("4.5,", "a,b,y\n4.5,"),
    "comments among rows": CLEAN.replace("4.5,", "# second day, wet\n#9,9,9\n4.5,"),
    "labels like comments": "lot,a,b,y\n" + labelled([f"# {i}" for i in range(6)]),
    "footnote": CLEAN + "\nSource: bench notes\n",
    "footnote under spaces": "a b y\n" + SPACED + "Measured in 2024 by Ann\n",
    "markdown": "| a | b | y |\n|---|---|---|\n" + "".join(f"|{row}|\n" for row in ROWS.replace(",", "|").split()),
    "total among numbers": CLEAN + "Total,26,21.5\n",
    "total without a label": CLEAN + "13.75,26,21.5\n",
    "total and mean": "plot,a,b,y\n" + labelled("ABCDEF") + "Sum,13.75,26,21.5\nMean,2.29,4.33,3.58\n",
    "rounded mean": "plot,a,b,y\n" + labelled("ABCDEF") + "Average,2.3,4.3,3.6\n",
    "total first": "plot,a,b,y\nTotal,13.75,26,21.5\n" + labelled("ABCDEF"),
    "subtotals": CLEAN.replace("4.5,", "Subtotal,10,4.75\n4.5,") + "Subtotal,16,16.75\nTotal,26,21.5\n",
    "identifier": "SampleID,a,b,y\n" + labelled([907, 12, 55, 31, 400, 18]),
    "counter": "Case No.,a,b,y\n" + labelled(range(1, 7)),
    "open quote": "a,b,y,note\n" + ROWS.replace("\n", ",\n").replace("0.5,", '0.5,"big'),
    "quoted line break": "a,b,y,note\n" + ROWS.replace("\n", ",\n").replace("0.5,", '0.5,"wet,\nand cold"'),
    "remark at the side": "a,b,y,\n" + ROWS.replace("\n", ",\n").replace("0.5,", "0.5,check"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_as_the_clean_file(saved, form):
    definition = read(saved(FORMS[form]))
    assert (definition.data.inputs, definition.rows_dropped) == (("a", "b"), 0)
    np.testing.assert_array_equal(numbers(definition), VALUES)


@pytest.mark.parametrize(
    ("text", "target", "message", "option", "first"),
    [
        ("a;y\n950;1\n1.200;2\n800;4\n", "y", r"'1.200'.*--decimal", {"decimal": ","}, [950, 1200, 800]),
        ("a;y\n950;1.5\n1.200;2\n800;4\n", "y", r"'1.200'.*--decimal", {"decimal": "."}, [950, 1.2, 800]),
        ('a,y\n950,1\n"1,200",2\n800,4\n', "y", r"'1,200'.*--decimal", {"decimal": "."}, [950, 1200, 800]),
        ("a,y\n1,1\n#DIV/0!,2\n3,4\n", "y", "spreadsheet's error", {"missing": "#DIV/0!"}, [1, 3]),
        ("a,y\n#DIV/0!,2\n1,1\n3,4\n", "y", "spreadsheet's error", {"missing": "#DIV/0!"}, [1, 3]),
        ("a,y\n1.5,1\nn.d.,2\nn.d.,5\nn.d.,3\n3,4\n", "y", "--missing 'n.d.'", {"missing": "n.d."}, [1.5, 3]),
        ("a,y\nK,1\nNa,2\nK,4\nNa,3\n", "y", "'Na'.*--categorical", {"categorical": "a"}, [0, 1, 0, 1]),
        ("a,y\n5mg,1\n10mg,2\n20mg,4\n5mg,1\n", "y", "its units", {"categorical": "a"}, [0, 1, 0, 0]),
        ("1,2\n5,7\n4,9\n", 2, "--header 1 or --header none", {"header": 1}, [5, 4]),
        ("1,2\n5,7\n4,9\n", 2, "--header 1 or --header none", {"header": "none"}, [1, 5, 4]),
        ("a:y\n1:2\n3:5\n", "y", "no column 'y'", {"sep": ":"}, [1, 3]),
        ("a,вес\n1,2\n3,5\n".encode("cp1251"), "вес", "no column", {"encoding": "cp1251"}, [1, 3]),
        ("a b y\n1 2 3\n4 5\n6 7 8\n", "y", "Line 3 .* 2 values for 3 columns", None, None),
        ("a,b,y\n1,5,2,3\n2,5,4,1\n7,25,1,1\n", "y", "Line 2 .* under no column name", None, None),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(saved, text, target, message, option, first):
    with pytest.raises(hp.InputError, match=message):
        read(saved(text), target)
    if option:
        assert read(saved(text), target, **option).data.x[:, 0].tolist() == first


@pytest.mark.parametrize("header", ["0,1,2", "1,2,3", "400,410,420"])
def test_a_header_of_numbers_is_no_row(saved, header):
    np.testing.assert_array_equal(numbers(read(saved(f"{header}\n{ROWS}"), header.split(",")[-1])), VALUES)


@pytest.mark.parametrize(
    "labels",
    [
        ["poor", "good", "average", "good", "poor", "average"],
        ["partial", "total", "partial", "total", "partial", "total"],
        ["y", "n", "y", "n", "n", "y"],
        ["1st", "2nd", "3rd", "1st", "2nd", "3rd"],
        ["18-25", "26-40", "41+", "18-25", "26-40", "41+"],
        ['"Site 1"', '"Site 2"'] * 3,
    ],
)
@pytest.mark.parametrize("separator", ", \t")
def test_categories_that_look_like_something_else_are_kept(saved, labels, separator):
    definition = read(saved(("g,a,b,y\n" + labelled(labels)).replace(",", separator)))
    assert set(definition.encoding.categories["g"]) == {label.strip('"') for label in labels}
    np.testing.assert_array_equal(numbers(definition)[:, -3:], VALUES)


def test_names_and_labels_may_hold_spaces_in_columns_that_line_up(saved):
    rows = labelled(["North field", "Bank", "Bank"] * 2).replace(",", "   ")
    definition = read(saved("site   Time (s)   b   y\n" + rows))
    assert definition.data.inputs == ("site=North field", "Time (s)", "b")
    np.testing.assert_array_equal(numbers(definition)[:, 1:], VALUES)


def test_na_is_missing_among_categories_where_the_file_shows_it(saved):
    r_style = '"g","a","b","y"\n' + labelled(['"f"', '"m"', "NA", '"f"', '"m"', '"m"'])
    also_among_numbers = "g,a,b,y\n" + labelled(["f", "m", "NA", "f", "m", "m"]) + "f,NA,1,1\n"
    for text in (r_style, also_among_numbers):
        np.testing.assert_array_equal(numbers(read(saved(text)))[:, 1:], np.delete(VALUES, 2, axis=0))


def test_every_line_is_accounted_for(saved):
    definition = read(saved("Trial\n# wet\na,b,y\n(m),(s),(g)\n" + ROWS + ",,\n1,,2\nTotal,26,23.5\nBy Ann\n"))
    expected = {"header": 3, "title": 1, "comment": 2, "units": 4, "footnote": 14, "totals": 13, "empty": 11}
    assert definition.lines == {reason: str(line) for reason, line in expected.items()}
    assert "Missing values cost 1 of 7 rows: 'b' (line 12)." in definition.notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n1,5\n2,5\n", [1.5, 2.5]),
        ("a\n1.5\n\n2.5\n", [1.5, np.nan, 2.5]),
        ('a\n1.5\n""\n', [1.5, np.nan]),
        ("1\n2\n3\n", [1, 2, 3]),
        ("0\n0.5\n", [0, 0.5]),
        ("# a\n4\n", [4]),
        ("b,a\n,\n1,4\n", [np.nan, 4]),
        ("b,a\n,\n", None),
        ("b,a\n1,NA\n", [np.nan]),
        ("b,a\nfoo,1\nbar\n", [1]),
    ],
)
def test_new_rows_of_one_input(saved, text, expected):
    encoding = read(saved(CLEAN), inputs="a").encoding
    if expected is None:
        with pytest.raises(hp.InputError, match="no rows"):
            encoding.read(saved(text), Options())
    else:
        np.testing.assert_array_equal(encoding.encode(encoding.read(saved(text), Options()))[:, 0], expected)


def test_a_test_file_keeps_its_own_header(saved):
    test = saved("y;b;a\n1;2;-1\n3;4;5\n", "test.csv")
    data = read(saved("Trial\nin May\n" + CLEAN.replace(",", ";")), header=3, sep=";", missing=-1, test=test).data
    np.testing.assert_array_equal(np.hstack([data.test_x, data.test_y]), [[np.nan, 2, 1], [5, 4, 3]])


def workbook(path, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in [["a", "b", "y"], *VALUES.tolist()]:
        book.active.append(row)
    change(book)
    book.save(path / "t.xlsx")
    return path / "t.xlsx"


def test_a_workbook_loses_nothing_unsaid(tmp_path):
    merged = read(workbook(tmp_path, lambda book: book.active.merge_cells("B2:B4")))
    assert merged.data.x[:, 1].tolist() == [2, 2, 2, 3, 9, 4]
    for value, message in (("=A3*2", "a formula without a saved value"), ("#DIV/0!", "spreadsheet's error")):
        with pytest.raises(hp.InputError, match=f"'b' holds .*line 3 .*{message}"):
            read(workbook(tmp_path, lambda book, value=value: book.active.cell(3, 2, value)))
    twice = workbook(tmp_path, lambda book: book.copy_worksheet(book.active).cell(2, 1, 99))
    with pytest.raises(hp.InputError, match=r"several sheets.*--sheet"):
        read(twice)
    assert [read(twice, sheet=sheet).data.x[0, 0] for sheet in ("sheet", 2)] == [1.5, 99]


def test_opendocument_and_a_parquet_index(tmp_path):
    frame = pd.DataFrame(VALUES, columns=["a", "b", "y"])
    frame.to_excel(tmp_path / "t.ods", index=False, engine="odf")
    frame.set_index("a").to_parquet(tmp_path / "t.parquet")
    for name in ("t.ods", "t.parquet"):
        np.testing.assert_array_equal(numbers(read(tmp_path / name)), VALUES)


def test_oversize_files_are_refused_before_they_are_read_whole(saved, tmp_path):
    long = saved("a,y\n" + "1.23456,2.34567\n" * 3_000_000)
    pd.DataFrame(np.zeros((3_000_000, 2)), columns=["a", "y"]).to_parquet(tmp_path / "t.parquet")
    read(saved(CLEAN, "small.csv"))  # Imports take memory too.
    tracemalloc.start()
    for path in (long, tmp_path / "t.parquet"):
        with pytest.raises(hp.InputError, match="rows or more; the limit is 100,000"):
            read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < long.stat().st_size / 2
    with pytest.raises(hp.InputError, match="columns; the limit is 5,000 weights"):
        read(saved(("1," * 20_000 + "1\n") * 3))


@settings(max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(4, 30),
    places=st.lists(st.sampled_from([0, 1, 2, 3, 6]), min_size=2, max_size=4),
    marks=st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    levels=st.sampled_from([(), ("low", "high"), ("Site 1", "Río, bank", "y"), ("# 1", "a;b")]),
    above=st.sampled_from(["", "A title\n\n", "# made, in 2024; by hand\n", "Gain, 12\nNotes on y\n" * 20]),
    comment=st.sampled_from(["", "", "# ", "%"]),
    missing=st.sampled_from([None, "NA", "?", "nan"]),
    grouped=st.booleans(),
    total=st.booleans(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_random_tables_read_back_equal_or_are_refused_by_cause(
    tmp_path_factory, seed, rows, places, marks, levels, above, comment, missing, grouped, total, quoting, line_end,
    encoding,
):  # fmt: skip
    rng, (separator, decimal) = np.random.default_rng(seed), marks
    values = np.column_stack([rng.normal(0, 10.0 ** rng.integers(1, 5), rows).round(each) for each in places])
    # Outside a semicolon file, 1.200 with no decimal comma anywhere is an ordinary fraction.
    grouped = grouped and (decimal == "." or separator == ";" or any(places))
    swap = str.maketrans(".,", ",.") if decimal == "," else {}

    def spelt(row):
        return [f"{v:{',' * grouped}.{each}f}".translate(swap) for v, each in zip(row, places, strict=True)]

    names, lines = [*"abc"[: len(places) - 1], "y"], [spelt(row) for row in values]
    labels, at = np.resize(levels, rows), rng.integers(len(names) + 1)
    if missing:
        lines.append([missing, *lines[0][1:]])
    if levels:
        names.insert(at, "kind")
        for line, label in zip(lines, [*labels, levels[0]], strict=False):
            line.insert(at, label)
        if total and not missing:
            lines.append(spelt(values.sum(0)))
            lines[-1].insert(at, "Total")
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows([names, *lines])
    path = tmp_path_factory.mktemp("table") / "t.txt"
    whole = above + comment * (quoting == csv.QUOTE_MINIMAL) + text.getvalue()
    path.write_bytes(whole.replace("\n", line_end).encode(encoding))
    try:
        definition = read(path, standardize=False)
    except hp.InputError as error:
        assert "--decimal" in str(error)
        assert grouped or 3 in places  # Only 1.200 and 1,200 can be read two ways.
        definition = read(path, standardize=False, decimal=decimal)
    if any("--decimal" in note for note in definition.notes):
        definition = read(path, standardize=False, decimal=decimal)
    table = definition.encoding.decode(definition.data.x)
    if levels:
        assert table.pop("kind").tolist() == labels.tolist()
    np.testing.assert_array_equal(np.hstack([table, definition.data.y]), values)
    assert definition.rows_dropped == bool(missing)
