"""Files as people save or type them give the clean file's values."""

import csv
import datetime
import io
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestwin.app.data.selection import ColumnRequest, read_table, select
from bayestwin.compare.io.tables.delimited import Text
from bayestwin.errors import InputError
from tests.files.samples import read, workbook

X, Y = [1.5, -2.0, 3.25], [10.0, 20.5, 30.0]
CLEAN = "x,y\n1.5,10\n-2,20.5\n3.25,30\n"
SEMICOLONS = CLEAN.replace(",", ";")
TWO_COLUMNS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and quotes": '\ufeff"x"' + CLEAN[1:],
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned by spaces and tabs": "   x \t y\n 1.5    10 \n  -2\t20.5\n\n3.25    30\n",
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "spaces under a title": "The spring survey\n" + CLEAN.replace(",", " "),
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "R's row names": '"x";"y"\n"a";1,5;10\n"b";-2;20,5\n"c";3,25;30\n',
    "R's write.table": '"x" "y"\n"Fiat 128" 1.5 10\n"b" -2 20.5\n"c" 3.25 30\n',
    "R's row numbers, unquoted": "x\ty\n1\t1.5\t10\n2\t-2\t20.5\n3\t3.25\t30\n",
    "R's row numbers, under a title": "Survey 2020\nx;y;\n1;1,5;10;\n2;-2;20,5;\n3;3,25;30;\n",
    "pasted with Markdown's fence": f"```csv\n{CLEAN}```\n",
    "a header of two lines": '"a\nb",x,y\na,1.5,10\nb,-2,20.5\nc,3.25,30\n',
    "quotes after spaces": 'n, x, y\na, 1.5, "10"\n "b, c", -2, 20.5\nd, 3.25, 30\n',
    "All as a group": "g,x,y\nAll,1.5,10\nb,-2,20.5\nc,3.25,30\n",
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'x,y\n"1,5",10\n-2,"20,5"\n"3,25",30\n',
    "declared separator": "sep=;\n" + SEMICOLONS,
    "spaces and capitals": " X , Y\u00a0" + CLEAN[3:].replace(",", " ,\u00a0"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n \n,\n"),
    "title": "Spring survey\n" + CLEAN,
    "title with a comma": "Survey, spring\n" + CLEAN,
    "title with a year": "Survey,2020\nSource,office\n\n" + CLEAN,
    "title that is a name": "Y,\n" + CLEAN,
    "title over semicolons": "Survey, spring, north\n\n" + SEMICOLONS,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": "x,y\n" + CLEAN[4:].replace("\n", ",\n"),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "an unnamed index": ",x,y\n0,1.5,10\n1,-2,20.5\n2,3.25,30\n",
    "minus sign": CLEAN.replace("-", "−"),
    "exponents": "x,y\n+15E-1,1e1\n-2.,2.05e+01\n.325e1,030\n",
    "unused columns": 'n,x,y,n\n"a,\nb;c",1.5,10,=1/0\n5" nail,-2,20.5\nNaN,3.25,30,"1,234"\n',
    "average as a rating": "x,y,r\n1.5,10,average\n-2,20.5,good\n3.25,30,average\n",
    "total on every row": "x,y,sex\n1.5,10,Total\n-2,20.5,Total\n3.25,30,Total\n",
}


@pytest.mark.parametrize("text", TWO_COLUMNS.values(), ids=TWO_COLUMNS)
def test_two_columns(tmp_path, text):
    found = read(tmp_path, text, "x", "y")
    assert [array.tolist() for array in found.arrays] == [X, Y]
    assert (found.rows, found.dropped) == (3, 0)


@pytest.mark.parametrize(
    "text",
    [
        "x\n1.5\n-2\n3.25\n",
        "1.5\n-2\n3.25\n",
        "x\n1,5\n-2\n3,25\n",
        "1,5\n-2\n3,25\n",
        "h\n\n1.5\n\n-2\n  \n3.25\n\n",
        "x,\n1.5,\n-2,\n,\n3.25,\n",
        "x;\n1,5;\n-2;\n3,25;\n",
        "Heights of the class\nx\n1.5\n-2\n3.25\n",
        "Heights, 2020\n\nx\n1.5\n-2\n3.25\n",
        "Heights\n\nx\n1,5\n-2\n3,25\n",
    ],
)
def test_one_column_needs_no_name(tmp_path, text):
    assert read(tmp_path, text, None).arrays[0].tolist() == X


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ('y\n"1,234.5"\n"2,000"\n', {}, [1234.5, 2000]),
        ("y\n1.234,5\n2.000\n", {}, [1234.5, 2000]),
        ('y\n"1,234,567"\n"2,000"\n', {}, [1234567, 2000]),
        ("y\n1 234,5\n2\u202f000\n", {}, [1234.5, 2000]),
        ("y\n1’234.5\n2'000\n", {}, [1234.5, 2000]),
        ("y\n1,234\n0,5\n", {}, [1.234, 0.5]),
        ("y\n1,234\n2\n", {"decimal": ","}, [1.234, 2]),
        ("y\n1,234\n2\n", {"decimal": "."}, [1234, 2]),
        ("y\n1.234\n2\n", {}, [1.234, 2]),
        ("y\n1,5\n2,5\n", {}, [1.5, 2.5]),
        ("1,5\n2,5\n", {"separator": ";"}, [1.5, 2.5]),
        ("y\n", {}, []),
        ("y\n1 234\n987\n", {}, [1234, 987]),
        ("1 234\n2 987\n", {"separator": ";"}, [1234, 2987]),
        ("0\n3\n1\n", {}, [0, 3, 1]),
        (",0\n0,171.2\n1,168\n", {}, [171.2, 168]),
        ("y\n１２\n٣\n", {}, [12, 3]),
    ],
)
def test_decimal_marks_and_thousands(tmp_path, text, options, values):
    assert read(tmp_path, text, None, **options).arrays[0].tolist() == values


def test_one_column_settles_the_mark_for_another(tmp_path):
    assert read(tmp_path, "x;y\n0,5;1,234\n", "x", "y").arrays[1].tolist() == [1.234]


def test_names_in_any_script_and_normal_form(tmp_path):
    text = unicodedata.normalize("NFD", "Größe, cm;身長;2020\n1,5;2;3\n")
    found = read(tmp_path, text, "GRÖSSE,  CM", "身長", "2020")
    assert found.names == ("Größe, cm", "身長", "2020")
    assert np.concatenate(found.arrays).tolist() == [1.5, 2, 3]


def test_case_tells_two_columns_apart(tmp_path):
    assert read(tmp_path, "x,X\n1,2\n", "X").arrays[0].tolist() == [2]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(tmp_path, encoding):
    found = read(tmp_path, "café\tn\n1.5\t2\n".encode(encoding), "café", encoding=encoding)
    assert found.arrays[0].tolist() == [1.5]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert select(read_table("-"), [ColumnRequest("y", "number")]).arrays[0].tolist() == Y


@pytest.mark.parametrize("header", ["", "flip\n", "Tosses of my coin\nflip\n"])
@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("1 0 1.0", ("0", "1")),
        ("TRUE false True", ("false", "TRUE")),
        ("yes No YES", ("No", "yes")),
        ("H T h", ("T", "H")),
        ("heads tails Heads", ("tails", "heads")),
    ],
)
def test_flips(tmp_path, header, text, levels):
    found = read(tmp_path, header + text.replace(" ", "\n"), None, kind="flip")
    assert (found.arrays[0].tolist(), found.levels[0]) == ([1, 0, 1], levels)


@pytest.mark.parametrize(
    ("text", "column", "success", "flips"),
    [
        ("game\nwin\nloss\nloss\n", None, "WIN", [1, 0, 0]),
        ("win\nloss\nwin\n", None, "win", [1, 0, 1]),
        ("flip\nH\nT\n", None, "T", [0, 1]),
        ("flip\nT\nF\n", None, "T", [1, 0]),
        ("flip\nT\nT\n", None, "H", [0, 0]),
        ("flip\n1\n2\n2\n", None, "2", [0, 1, 1]),
        ("heads\n1\n1\n", None, None, [1, 1]),
        ("heads\nheads\ntails\n", "heads", None, [1, 0]),
        ("who;flip\nDoe, J;H\nRoe, K;T\n", "flip", None, [1, 0]),
        ("flip\n", None, None, []),
    ],
)
def test_other_flips(tmp_path, text, column, success, flips):
    assert read(tmp_path, text, column, kind="flip", success=success).arrays[0].tolist() == flips


@pytest.mark.parametrize(
    ("labels", "codes", "levels"),
    [("b A a c", [1, 0, 0, 2], ("A", "b", "c")), ("10 2 2.0", [1, 0, 0], ("2", "10"))],
)
def test_categories(tmp_path, labels, codes, levels):
    found = read(tmp_path, "kind\n" + labels.replace(" ", "\n"), "kind", kind="category")
    assert (found.arrays[0].tolist(), found.levels[0]) == (codes, levels)


def test_dropping_counts_rows_that_lack_a_used_value(tmp_path):
    text = "x,y,z\n1,2,\n,3,a\n4,NA,b\n5\n6,7,c\nSource: the office\n"
    found = read(tmp_path, text, "x", "y", drop_incomplete=True)
    assert [array.tolist() for array in found.arrays] == [[1, 6], [2, 7]]
    assert (found.rows, found.dropped) == (2, 4)


def test_workbook_with_a_title_dates_and_typed_numbers():
    day = datetime.date(2020, 1, 2)
    rows = [["Survey"], [], ["When", "X", "ok"], [day, 1.234, True], [], ["#REF!", "2,5", False]]
    table = read_table_of(workbook(Notes=[["about"]], Data=rows, Empty=[]), wanted=["x", "ok"])
    found = select(table, [ColumnRequest("x", "number"), ColumnRequest("ok", "flip")])
    assert table.columns == ("When", "X", "ok")
    assert [array.tolist() for array in found.arrays] == [[1.234, 2.5], [1, 0]]


def read_table_of(content, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return read_table("-", **options)


def test_a_named_sheet(tmp_path):
    content = workbook(First=[["y"], [1]], Second=[["y"], [2]])
    assert read(tmp_path, content, "y", sheet="second").arrays[0].tolist() == [2]


@given(
    st.lists(st.tuples(*[st.floats(-1e100, 1e100)] * 2), max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
)
def test_every_digit_survives(rows, marks):
    separator, decimal = marks
    lines = [separator.join(f"{v:.17e}".replace(".", decimal) for v in row) for row in rows]
    table = read_table_of("\n".join([f"x{separator}y", *lines]).encode())
    found = select(table, [ColumnRequest("x", "number"), ColumnRequest("y", "number")])
    assert list(zip(*found.arrays, strict=True)) == rows


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1 2\n3 5\n", ("2", "1")),
        ("1,2\n3,5\n", ("column 2", "Column 1")),
        ("A title\n1\t2\n3\t5\n", ("column 2", "column 1")),
        ("1,2,a\n3,5,b\n", ("column 2", "column 1")),
        ("x,y\n1,2\n3,5\n", ("column 2", "column 1")),
        ("2019,2020\n1,2\n3,5\n", ("2020", "2019")),
        (",0,1\n0,1,2\n1,3,5\n", ("1", "0")),
        ("0,1\n1.0,2.0\n3.0,5.0\n", ("1", "0")),
    ],
)
def test_columns_by_place_and_names_that_are_numbers(tmp_path, text, names):
    assert [array.tolist() for array in read(tmp_path, text, *names).arrays] == [[2, 5], [1, 3]]


def test_labels_with_spaces_stay_one_column(tmp_path):
    found = read(tmp_path, "best fruit\nred apple\nsour pear\n", None, kind="category")
    assert found.levels[0] == ("red apple", "sour pear")


def test_a_column_of_either_kind(tmp_path):
    found = read(tmp_path, "x,age\n1,18-25\n2,26-40\n3,18-25\n", "x", "age", kind="either")
    assert found.levels == ((), ("18-25", "26-40"))
    for cells in ("1 two 3", "5% 6% 7%", "2020-01-01 2020-01-02"):
        with pytest.raises(InputError, match="column 'x'"):
            read(tmp_path, "x\n" + cells.replace(" ", "\n"), "x", kind="either")


def test_a_long_cell_is_read_with_the_csv_module_left_alone(tmp_path):
    before = csv.field_size_limit()
    text = f'shape,y\n"{"1 2," * 100_000}",7\nshort\n'
    assert read(tmp_path, text, "y", drop_incomplete=True).arrays[0].tolist() == [7]
    assert csv.field_size_limit() == before < 400_000


@given(
    st.lists(st.sampled_from(["a,{}", '"b\n\nc",{}', "", ",", " d , {} ", "e,{},", '"""",{}'])),
    st.integers(1, 40),
)
def test_blocks_of_any_size_give_the_same_rows_and_lines(forms, size):
    rows = [form.format(index) for index, form in enumerate(forms)]
    text = "\n".join(["n,y", "a,-1", *rows, ""])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text.blocks, "__defaults__", (1, size))
        found = select(read_table_of(text.encode(), wanted=["y"]), [ColumnRequest("y", "number")])
        with pytest.raises(InputError, match=f"line {text.count(chr(10)) + 1}, column 'y': 'x'"):
            select(
                read_table_of(f"{text}a,x".encode(), wanted=["y"]), [ColumnRequest("y", "number")]
            )
    assert found.arrays[0].tolist() == [-1, *(i for i, form in enumerate(forms) if "{}" in form)]


def test_text_files_need_no_heavy_import():
    code = (
        "import sys, bayestwin.app.data.selection as t, bayestwin.compare.io.readers.draws;"
        "t.select(t.read_table('-'), [t.ColumnRequest('y', 'number')]);"
        "print({'pandas', 'openpyxl', 'xarray', 'pymc'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], input=CLEAN, text=True, capture_output=True)
    assert run.stdout == "set()\n", run.stderr


@pytest.mark.parametrize(
    ("text", "name", "values"),
    [
        ("2019\n170\n172\n", "2019", [170, 172]),
        ("Heights\n2019\n170\n172\n", "2019", [170, 172]),
        (",2019\n0,170\n1,172\n", "2019", [170, 172]),
        ("grams\n2019\n170\n172\n", "grams", [2019, 170, 172]),
        ("2019\n2003\n2004\n", None, [2019, 2003, 2004]),
        ("2019\n350\n3100.5\n", None, [2019, 350, 3100.5]),
        ("2019,170\n2020,172\n", "column 2", [170, 172]),
        ("9\n0\n1\n0\n2\n", None, [9, 0, 1, 0, 2]),
    ],
)
def test_a_year_is_a_header_when_named_and_data_among_its_like(tmp_path, text, name, values):
    assert read(tmp_path, text, name).arrays[0].tolist() == values
