"""Nothing is dropped, rounded or guessed in silence: each message names the place and the cause."""

import datetime

import pytest

from bayestwin import limits
from bayestwin.app.data.selection import read_table
from bayestwin.errors import InputError
from tests.files.samples import read, workbook


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("tall", "not a number"),
        ("1_000", "not a number"),
        ("10²", "not a number"),
        ("1 2", "not a number"),
        ("1e", "not a number"),
        ("", "missing value.*--drop-incomplete"),
        ("NaN", "missing value"),
        ("-inf", "infinite"),
        ("1e999", "infinite"),
        ("1e200", "beyond"),
        ("1e-999", "read as 0"),
        ("9007199254740993", "too many digits"),
        ('"1,234"', "two ways.*--decimal"),
        ('"2,5"', "another decimal mark"),
        ("12%", "percent"),
        ("2020-01-02", "date"),
        ("1.2.2020", "date"),
        ("#DIV/0!", "spreadsheet error"),
        ("y", "repeats the header"),
    ],
)
def test_a_bad_cell(tmp_path, cell, cause):
    text = f'Title\nnote,y\n"two\nlines",1.5\n\na,{cell}\nb,3\n'
    with pytest.raises(InputError, match=f"line 6, column 'y': .*{cause}"):
        read(tmp_path, text, "y")


@pytest.mark.parametrize(
    ("content", "column", "message"),
    [
        ("", None, "is empty"),
        ("\n,,\n", None, "is empty"),
        ("x,y\n1,2\n", None, "'x', 'y'.*--y"),
        ("height,y\n1,2\n", "hieght", "Did you mean 'height'"),
        ("A title\nheight,y\n1,2\n", "hieght", "Did you mean 'height'"),
        ("y,x,y\n1,2,3\n", "y", "line 1.*duplicated, in columns 1 and 3"),
        ("x:y\n1:2\n", "y", "--separator"),
        ("x y\n1 2\n3\n4 5\n", "y", "line 3 has 1 of the table's 2 cells"),
        ("23 154\n31 171\n", None, "'column 1', 'column 2'.*--y.*--separator"),
        ("age weight\n23 154\n31 171\n", None, "'age', 'weight'.*--y"),
        ("weight\n23 154\n31 171\n", None, "line 2.*two ways.*--separator space"),
        ("y\n1 154\n2 171\n", "y", "line 2.*two ways"),
        ("23\n31 171\n45\n", None, "line 2.*two ways"),
        ("0\n171.2\n175.0\n", None, "line 1.*pandas.*--y 0"),
        ("0\n171\n175\n168\n", None, "line 1.*pandas"),
        ("2019\n170\n172\n168\n175\n171\n", None, "line 1.*years.*--y 2019"),
        ("2019\n170,5\n", None, "line 1.*--y 2019"),
        ("Heights\n2019\n170\n172\n", None, "line 2.*--y 2019.*by the line above"),
        ("2019,2020\n170,172\n168,175\n", "column 2", "line 1.*--y 2019"),
        ("500\n1.2\n0.8\n1.1\n1.4\n", None, "line 1.*--y 500"),
        ("0\npear\nfig\n", None, "line 1.*pandas"),
        ("0,1\n1.5,2.5\n", "column 2", "line 1.*pandas"),
        ("g,y\na,10\nb,12\nAll,22\n", "y", "line 4.*'All' marks a total"),
        ("x,y\n1,5,2\n2,5,3\n", "y", "line 2 has 3 cells"),
        ('x,y\n1,"2"5\n', "y", "line 2.*quote"),
        ("a,1\nb,2\n", "2", "write 'column 2'"),
        ("1\n2\n", "y", "no header"),
        ("1,5\n2,5\n", None, "decimal commas.*--separator"),
        ("y\nabc\n1\n2\n", None, "line 2.*'abc' is not a number"),
        ("12cm\n1\n2\n", None, "line 1.*not a number"),
        ("NA\n1\n2\n", None, "line 1.*missing"),
        ('y\n1\n""\n2\n', None, "line 3.*missing"),
        ("x,y\n1,2\n1,5,2\n", "y", "line 3 has 3 cells"),
        ("x,y,\n3,4,\n1,5,2\n", "y", "line 3 has '2' past the last named column"),
        ("x,y\n1,2\n3\n4,5\n", "y", "line 3.*missing"),
        ('y,n\n1,"a\n2,b\n', "y", "line 2.*quote"),
        ('y,n\n1,a\n2,"\n3,"\n', "y", "line 3.*quote"),
        ("x;y\n1;1.234\n2;987\n", "y", "line 2.*two ways"),
        ("x;y\n1;1.234\n2;9,5\n", "y", "line 2.*two ways"),
        ("y\n1,234\n2,345\n", None, "line 2.*two ways"),
        ("y,x\n1,2\n3,4\nSource: office\n", "y", "line 4.*note"),
        ("x,y\ncm,kg\n1,2\n", "y", "line 2.*unit"),
        ("flip\nn\ny\nn\nn\n", "y", "no column 'y'"),
        ("y\n1\n".encode("utf-16"), None, "--encoding"),
        ("y\n1\n".encode("utf-16-le"), None, "--encoding"),
        ("é\n1\n".encode("cp1252"), None, "--encoding"),
        (b"\xd0\xcf\x11\xe0\xa1", None, r"\.xls"),
        (b"PK\x03\x04junk", None, "not a readable xlsx"),
        (b"\0\1\2", None, "binary"),
        (workbook(A=[["y"], [1]], B=[["y"], [2]]), "y", "'A', 'B'.*--sheet"),
        (workbook(A=[]), "y", "is empty"),
        (workbook(A=[["y"], [], [1], ["=A3*2"]]), "y", "row 4.*formula"),
        (workbook(A=[["y"], ["#DIV/0!"]]), "y", "row 2.*error"),
        (workbook(A=[["y"], [datetime.date(2020, 1, 2)]]), "y", "row 2.*date"),
        (workbook(A=[["y"], [True], [2]]), "y", "row 2.*not a number"),
    ],
    ids=lambda value: "workbook" if isinstance(value, bytes) and len(value) > 99 else None,
)
def test_a_bad_file(tmp_path, content, column, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, column)


@pytest.mark.parametrize("label", ["Total", "SUM:", "Mean", "Grand total", "Total (n=2)", "合計"])
def test_a_total_is_refused_even_when_dropping(tmp_path, label):
    with pytest.raises(InputError, match=r"line 4, column 'who'.*total"):
        read(tmp_path, f"who,x,y\na,1,1\nb,2,2\n{label},,3\n", "x", "y", drop_incomplete=True)


def test_a_full_stop_makes_no_new_category(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*'pear\.' differs from 'pear'"):
        read(tmp_path, "fruit\npear\npear.\nfig\n", "fruit", kind="category")


@pytest.mark.parametrize(("usual", "odd"), [("1,5", "1,234,567"), ("1,234,567", "1,5")])
def test_another_decimal_mark_deep_in_a_long_file(tmp_path, usual, odd):
    with pytest.raises(InputError, match=r"line 2002.*decimal mark"):
        read(tmp_path, "x;y\n" + f"1;{usual}\n" * 2000 + f"1;{odd}\n", "y")


def test_a_subtotal_deep_in_a_long_file(tmp_path):
    rows = "a,1\n" * 15_000
    with pytest.raises(InputError, match="line 15002"):
        read(tmp_path, f"who,y\n{rows}Subtotal,15000\n{rows}", "y")


def test_dropping_does_not_excuse_text(tmp_path):
    with pytest.raises(InputError, match=r"line 3.*not a number"):
        read(tmp_path, "x,y\n,1\n2,tall\n", "x", "y", drop_incomplete=True)


@pytest.mark.parametrize(
    ("cells", "success", "message"),
    [
        ("flip 1 0 0.9", None, "line 4.*'0.9' is not a flip"),
        ("flip 1 0.9 1", None, "line 3.*'0.9' is not a flip"),
        ("flip H T T X", None, "line 5.*'X' is not a flip"),
        ("HTHHT", None, "line 1.*not a flip"),
        ("flip T F T", None, "--success"),
        ("flip 1 2 2", None, "--success"),
        ("flip win loss win", "won", "never holds.*'won'"),
        ("flip win loss loss tie", "win", "line 5.*'tie'"),
        ("win loss loss", "loss", "header or a flip"),
    ],
)
def test_bad_flips(tmp_path, cells, success, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, cells.replace(" ", "\n"), None, kind="flip", success=success)


@pytest.mark.parametrize("option", ["encoding", "sheet", "decimal", "separator"])
def test_a_bad_option(tmp_path, option):
    with pytest.raises(InputError, match=f"--{option}"):
        read(tmp_path, "y\n1\n", None, **{option: "nonsense"})


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("rows", [11, 1000])
def test_too_many_rows(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    with pytest.raises(InputError, match="limit of 10"):
        read(tmp_path, "y\n" + "1\n" * rows, None)
