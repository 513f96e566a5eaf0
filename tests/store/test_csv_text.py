import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scatcli.store.csv_text import csv_text


def cells(header, rows):
    return list(csv.reader(io.StringIO(csv_text(header, rows), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "\n=1"])
def test_formulas_become_text(text):
    assert cells([text], [[text]]) == [[f"'{text}"]] * 2


def test_numbers_and_plain_text_are_left_alone():
    row = ["007", "-1", "+2.5", "a=b", -1.5, 3, float("nan"), 1 / 3]
    assert cells(["x"], [row])[1] == ["007", "-1", "+2.5", "a=b", "-1.5", "3", "", "0.33333333"]


@given(st.lists(st.text('=,"\r\n aé'), min_size=2, max_size=4))
@example(["a\r=1", "b"])
def test_no_text_escapes_its_cell(row):
    _, read = cells(["x"], [row])
    assert [cell.removeprefix("'") for cell in read] == row
    assert not any(cell.lstrip().startswith("=") for cell in read)
