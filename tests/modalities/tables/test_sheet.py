from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from scatcli.errors import InputError
from scatcli.sources.sheets.cells import read_numbers
from scatcli.sources.sheets.names import find_column
from scatcli.sources.sheets.sheet import read_sheet
from tests.modalities.tables.files import CLEAN, noted, read, write

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[1.25, -2], [2.5, 300], [3.125, 4]]


def workbook(path):
    book = Workbook()
    book.active.append(["A cover page"])
    sheet = book.create_sheet("data")
    for row in [["Study"], [], ["id", "age", "a", "b"], [7, 31.5, 1.25, -2], ["008", 42, 2.5, 300]]:
        sheet.append(row)
    sheet.append(["010", 53.25, 3.125, 4])
    sheet["A4"].number_format = "000"
    book.save(path)
    return path


def assert_clean(dataset):
    assert dataset.ids.tolist() == ["007", "008", "010"]
    assert dataset.targets.tolist() == [31.5, 42, 53.25]
    assert dataset.samples.values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.upper(),
        CLEAN + "Total,126.75,6.875,302\n",
        CLEAN.replace("008", "id,age,a,b\n008"),
        "Study of 2024\n\n" + CLEAN,
        "Exported,by,Anna\n" + CLEAN,
        "Study, wave 1;;;\n;;;\n" + EUROPEAN,
        "sep=;\n" + EUROPEAN,
        '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    ],
)
def test_files_as_people_save_them_equal_the_clean_file(tmp_path, text):
    assert_clean(read(write(tmp_path, "t.csv", text), target="age"))


def test_a_workbook_equals_the_clean_file(tmp_path):
    dataset = read(workbook(tmp_path / "t.xlsx"), target="age")
    assert_clean(dataset)
    assert noted(dataset, "worksheet, 'data'")


def test_the_index_is_the_line_in_the_file(tmp_path):
    sheet = read_sheet(write(tmp_path, "t.csv", 'Title\n\nid,note\na,"two\nlines"\n\nb,\n'))
    assert sheet.to_dict("index") == {4: {"id": "a", "note": "two\nlines"}, 7: {"id": "b", "note": ""}}


def test_one_column_keeps_its_spaces(tmp_path):
    sheet = read_sheet(write(tmp_path, "t.txt", "file name\nmy cat.png\nmy dog.png\n"))
    assert sheet["file name"].tolist() == ["my cat.png", "my dog.png"]


def test_columns_are_found_in_any_case_or_suggested(tmp_path):
    sheet = read_sheet(write(tmp_path, "t.csv", "Label,label,File\nx,y,z\n"))
    assert [find_column(sheet, name) for name in ("label", "FILE")] == ["label", "File"]
    with pytest.raises(InputError, match=r"no column 'files' in t\.csv; did you mean 'File'"):
        find_column(sheet, "files")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n \n", "is empty"),
        (b"id,age\n", "no rows"),
        (b"id,age\n\0\0\0", "binary"),
        ("id,age\nJosé,3\n".encode("latin-1"), "not UTF-8"),
        (b"id,age,a,a\nx,1,2,3\n", "two columns named 'a'"),
        (b"id,age,a\nx,1,2\ny,1", "line 3 has 2 cell.*cut short"),
        (b"id,age,a\nx,1,2\ny,1,2,5\nz,1,2\n", "line 3 has 4 cell"),
        (b"id,age,a\nx,1,2,5\ny,1,2,5\n", "line 2 has 4 cell"),
        (b'id,age,a\nx,1,"2\ny,1,2\n', "line 2: a quote is never closed"),
        (b"x,1.5,2.5\ny,1.5,2.5\n", "add a header"),
        (CLEAN.replace("2.5", "thin").encode(), "t.csv, row 3, column 'a': 'thin' is not a number"),
        (CLEAN.replace("2.5", "inf").encode(), "row 3, column 'a'"),
        (CLEAN.replace("42", "42y").encode(), "row 3, column 'age'"),
        (b'id,age,a\nx,1,"1,234"\ny,2,999\n', "row 2, column 'a': '1,234' may be a decimal or thousands"),
        (b"id;age;a\nx;1;1.234\ny;2;9,5\n", "one decimal mark"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv", target="age")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*gone\.xlsx"):
        read_sheet(tmp_path / "gone.xlsx")


@pytest.mark.parametrize("text", [CLEAN, EUROPEAN])
def test_a_cut_file_is_refused_flagged_or_a_true_prefix(tmp_path, text):
    for end in range(len(text)):
        with suppress(InputError):
            dataset = read(write(tmp_path, "t.csv", text[:end]), target="age")
            assert dataset.samples.values.tolist() == VALUES[: len(dataset)] or noted(dataset, "cut short")


@quick
@given(st.integers(0, len(CLEAN) - 1), st.sampled_from(list(b'\0\xff\n\r\t ",;.-e1x')))
def test_an_altered_byte_is_refused_or_stays_in_its_row(tmp_path_factory, position, byte):
    path = tmp_path_factory.getbasetemp() / "altered.csv"
    content = bytearray(CLEAN.encode())
    content[position] = byte
    path.write_bytes(content)
    with suppress(InputError):
        dataset = read(path, id="id", target="age", columns=["a", "b"])
        assert sum(row in VALUES for row in dataset.samples.values.tolist()) >= 2


def test_a_damaged_workbook_is_refused_or_read_right(tmp_path):
    path = workbook(tmp_path / "t.xlsx")
    content = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(content), size=40):
        for damaged in (content[:at], content[:at] + b"\x55" + content[at + 1 :]):
            path.write_bytes(damaged)
            with suppress(InputError):
                assert_clean(read(path, target="age"))


@quick
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=3, max_size=5, unique=True),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", "."), ("\xa0", ",")]),
    st.sampled_from(",;\t"),
)
def test_numbers_keep_their_values_under_any_marks(tmp_path_factory, hundredths, marks, separator):
    numbers = [number / 100 for number in hundredths]
    cells = [f"{number:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]}) for number in numbers]
    lines = [f"id{separator}a", *(f's{row}{separator}"{cell}"' for row, cell in enumerate(cells))]
    path = write(tmp_path_factory.getbasetemp(), "marks.csv", "\n".join(lines) + "\n")
    assert read_numbers(read_sheet(path, []), ["a"])[:, 0].tolist() == numbers
