"""Releases as files, pages and charts."""

import csv
import datetime as dt
import io
import json
from html.parser import HTMLParser
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from helpers import protect
from hypothesis import given
from hypothesis import strategies as st

import dither
from dither.render.files import BY_SUFFIX
from dither.results.release import Column
from dither.results.rounding import rounded

KEYS = [
    "=1+1",
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "@SUM(A1)",
    "\x1b[2J",
    "http://a.b",
    "{=1}",
    "constructor",
    "a\r=1+1",
]
NAME = "</title><b>n.[0]"


@pytest.fixture(scope="module")
def hostile():
    db = protect({"p": range(100 * len(KEYS)), "k": KEYS * 100}, {"k": {"keys": KEYS}})
    sql = f'SELECT k AS "=k", COUNT(*) AS "{NAME}" FROM t GROUP BY ROLLUP (k) /* <script> */'
    return db.release({"<i>[a]": sql, "<I>[A]": 'SELECT COUNT(*) AS "=k" FROM t'}, 2)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text_in_a_page_a_chart_and_a_notebook(hostile, folder):
    dither.save(hostile, "r.html", title="<script>T")
    page = Path("r.html").read_text(encoding="utf-8")
    for each in map(Page, (page, hostile._repr_html_(), hostile["<i>[a]"].plot()._repr_svg_())):
        assert not {"script", "img", "i", "a", "link"} & set(each.tags)
        assert not {"onerror", "src", "href"} & each.attributes
        assert {KEYS[0], KEYS[1], NAME, "\\x1b[2J"} <= set(each.texts)
    assert Page(page).tags.count("svg") == 2
    assert {"All", "95% interval", "Who is protected", "<script>T"} <= set(Page(page).texts)


def test_text_stays_text_in_spreadsheets(hostile, folder):
    dither.save(hostile, "r.xlsx", title="=2+2")
    book = openpyxl.load_workbook("r.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert len(book.sheetnames) == 3 and not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert [cell.value for cell in book.worksheets[0]["A"][:5]] == ["=k", *KEYS[:4]]
    assert book.worksheets[0]["B2"].data_type == "n"
    dither.save(hostile, "r.csv")
    rows = list(csv.reader(io.StringIO(Path("r.csv").read_bytes().decode(), newline="")))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert [row[1] for row in rows[:5]] == ["'=k", "'=1+1", *KEYS[1:3], "'@SUM(A1)"]


def test_parquet_has_every_digit_and_the_method(folder):
    release = protect({"p": range(500), "x": [0.3, 0.6] * 250}).query("SELECT AVG(x) AS m FROM t", 1)
    dither.save(release, "r.parquet")
    table = pq.read_table("r.parquet")
    assert table.to_pylist() == release.rows
    assert json.loads(table.schema.metadata[b"dither"])["method"] == release.to_dict()["method"]
    with pytest.raises(dither.Refusal, match="never replaced"):
        dither.save(release, "r.parquet")


def test_any_shape_of_answer_can_be_written_in_every_format(folder):
    days = [dt.date(1850, 1, 1) + dt.timedelta(day) for day in range(5)]
    rows = {"p": range(5), "d": days, "x": [1e90] * 5, "at": [dt.time(9)] * 5, "i": [2**62] * 5}
    columns = {"d": {"keys": days}, "at": {"keys": ["9:00"]}, "i": {"keys": [2**62]}}
    queries = {
        "empty": "SELECT d, COUNT(*) AS n FROM t GROUP BY d HAVING COUNT(*) > 1e9",
        "null": "SELECT d, AVG(x) AS n FROM t GROUP BY d",
        "lines": "SELECT d, x > 0 AS big, COUNT(*) * 1e200 AS n FROM t GROUP BY ALL",
        "open": 'SELECT "at" AS d, i, COUNT(*) / 1e200 AS n, COUNT(*) > 3 AS many FROM t GROUP BY ALL',
    }
    report = protect(rows, columns).release(queries, 1)
    for suffix in BY_SUFFIX:
        dither.save(report, f"r{suffix}")
    assert pq.read_table("r.parquet").num_rows == 16
    assert openpyxl.load_workbook("r.xlsx")["open"]["B2"].value == str(2**62)
    assert "no estimate" in Path("r.html").read_text(encoding="utf-8")


def test_a_chart_draws_the_groups_and_not_their_total(hostile, folder):
    release = hostile["<i>[a]"]
    marks = release.plot(NAME).spec["data"]["values"]
    assert release.plot().svg().count('aria-roledescription="circle"') == len(KEYS)
    assert len(marks) == len(KEYS) and all(mark["low"] <= mark["value"] <= mark["high"] for mark in marks)
    release.plot().save("c.png")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert dither.Release.from_dict(release.to_dict()) == release


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ((52337.18, 51730.2, 52944.9), ("52,300", "51,700 to 53,000")),
        ((0.40561, 0.39012, 0.42101), ("0.406", "0.390 to 0.422")),
        ((-0.004, -3.0, 3.0), ("0.0", "-3.0 to 3.0")),
        ((1234.5, 0.0, None), ("1,200", "0 to no limit")),
        ((0.125, 0.125, 0.125), ("0.125", "0.125 to 0.125")),
    ],
)
def test_a_number_is_shown_to_the_digits_that_its_interval_supports(cell, shown):
    (found,) = rounded(Column("n", "number", *zip(cell)))
    assert (found.text, found.span) == shown


@given(st.lists(st.floats(-1e300, 1e300), min_size=3, max_size=3).map(sorted))
def test_rounding_never_narrows_an_interval(ends):
    (found,) = rounded(Column("n", "number", (ends[1],), (ends[0],), (ends[2],)))
    assert float(found.low) <= ends[0] and ends[2] <= float(found.high) and found.low <= found.value <= found.high
