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
