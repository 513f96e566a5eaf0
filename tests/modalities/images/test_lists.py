import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from tests.modalities.samples import load, noise, pixels, write_images


@pytest.fixture
def listed(tmp_path):
    write_images(tmp_path, "in/a.png", "in/b c.png")

    def load_list(text, **keys):
        (tmp_path / "list.csv").write_text(text)
        return load(tmp_path / "list.csv", **keys)

    return load_list


def test_columns_are_found_by_their_usual_names(listed):
    dataset = listed("Subject;Label;File;Site;Split\n007;cat;in\\b c.png;x;train\n;dog;in/a.png;y;Test\n")
    assert dataset.ids.tolist() == ["in/b c.png", "in/a.png"]
    assert dataset.targets.tolist() == ["cat", "dog"]
    assert dataset.subjects.tolist() == ["007", "in/a.png"]
    assert dataset.groups.tolist() == ["x", "y"]
    assert dataset.official_test.tolist() == [False, True]
    assert_array_equal(pixels(dataset), [noise(6, 5, seed=1), noise(6, 5)])


def test_a_chosen_numeric_target(listed):
    text = "path,label,age\nin/a.png,cat,31\nin/b c.png,dog,\n"
    assert_array_equal(listed(text, target="age").targets, [31, float("nan")])
    assert listed(text, target="age", task="classification").targets.tolist() == ["31", ""]


def test_a_workbook_whose_only_other_column_is_the_target(tmp_path):
    write_images(tmp_path, "a.png")
    pd.DataFrame({"photo": ["a.png"], "species": ["cat"]}).to_excel(tmp_path / "list.xlsx", index=False)
    assert load(tmp_path / "list.xlsx").targets.tolist() == ["cat"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\nin/a.png,cat\nin/z.png,dog\n", "line 3: no image file 'in/z.png'"),
        ("in/a.png,cat\nin/b c.png,dog\n", "has no header"),
        ("scan,mask\nin/a.png,in/a.png\n", "several columns of images"),
        ("path,split\nin/a.png,later\n", "line 2: 'split' must be train"),
    ],
)
def test_faults_are_named(listed, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)


def rows(header, row):
    return header + "\n" + "".join(f"in/a.png,{row(number)}\n" for number in range(24))


@pytest.mark.parametrize("name", ["PatientID", "lesion_id", "specimen", "group", "fold"])
def test_a_repeating_identifier_is_the_subject(listed, name):
    dataset = listed(rows(f"path,label,{name}", lambda n: f"c{n // 3 % 2},{n // 3}"))
    assert dataset.subjects.tolist() == [str(n // 3) for n in range(24)]


def test_a_group_that_is_the_class_is_no_subject(listed):
    assert listed(rows("path,label,group", lambda n: f"c{n % 6},g{n % 6}")).subjects is None


def test_parts_are_found_under_any_name(listed):
    dataset = listed("path,species,subset\nin/a.png,cat,Training\nin/b c.png,dog,test\n")
    assert (dataset.targets.tolist(), dataset.official_test.tolist()) == (["cat", "dog"], [False, True])


def test_keys_are_honoured_or_refused(listed):
    text = "path,age,dx\nin/a.png,31,control\nin/b c.png,999,case\n"
    dataset = listed(text, target="age", missing=999, train_where={"DX": "control"})
    assert_array_equal(dataset.targets, [31, float("nan")])
    assert dataset.trainable.tolist() == [True, False]
    with pytest.raises(InputError, match="'dx' holds case, control"):
        listed(text, target="age", missing=999, train_where={"dx": "healthy"})
    with pytest.raises(InputError, match=r"dataset\.id is the column of files"):
        listed(text, id="dx")


def test_a_far_out_code_in_the_target_stops(listed):
    text = rows("path,age", lambda n: 999 if n < 2 else 30 + n)
    with pytest.raises(InputError, match=r"999.*dataset\.missing"):
        listed(text)
    assert listed(text, missing=[]).targets[0] == 999
