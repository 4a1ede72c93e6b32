"""The examples of docs/operating/python.md. tests/manual checks that the page quotes them."""

from pathlib import Path

import pytest

import reprise

SQL = """
CREATE SOURCE orders (shop VARCHAR, amount DECIMAL(9,2)) WITH (connector = 'file', path = 'orders.csv');
CREATE SINK fees WITH (connector = 'file', path = 'fees', format = 'csv') AS SELECT shop, amount * 0.30 AS fee FROM orders;
"""


@pytest.fixture(autouse=True)
def orders(in_empty_folder):
    Path("orders.csv").write_text("shop,amount\nnorth,12.50\nsouth,3.10\no'clock,0.25\n")


def test_a_frame():
    frame = reprise.query("FROM 'orders.csv' WHERE amount > 1").to_pandas()
    assert list(frame["shop"]) == ["north", "south"]


def test_parameters():
    values = {"file": "orders.csv", "shops": ["north", "o'clock"], "most": 10}
    rows = reprise.query("FROM $file WHERE shop IN $shops LIMIT $most", values)
    assert [row["shop"] for row in rows] == ["north", "o'clock"]


def test_bad_rows():
    Path("a.csv").write_text("n\n1\ntwo\n")
    bad = []
    table = reprise.query("FROM read_csv('a.csv', types = {'n': 'INTEGER'})", on_bad_row=bad.append).to_arrow()
    assert (table.to_pylist(), len(bad)) == ([{"n": 1}], 1)


def test_a_correction():
    Path("shop.sql").write_text(SQL)
    Path("fixed.sql").write_text(SQL.replace("0.30", "0.03"))
    reprise.Pipeline("shop.sql").run(until="caught-up")

    pipeline = reprise.Pipeline("shop.sql")
    with pipeline.start():  # runs in the background, and stops with a checkpoint
        version = pipeline.reprocess("fixed.sql", reason="the fee was wrong")["version"]
        pipeline.diff(version, only_columns=["fee"])  # raises if anything else changes
        pipeline.promote(version)
    pipeline.file = "fixed.sql"  # what later runs must use

    assert pipeline.run(until="caught-up")["live_version"] == "v2"
    assert "north,0.3750" in Path("fees/current/part-000000.csv").read_text()
