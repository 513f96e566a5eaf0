import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scatcli.config.user import read_config
from scatcli.errors import InputError
from scatcli.modalities.registry import every_key, modality_of
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.patterns import fields_in_names
from tests.modalities.signals.recordings import write_sound

NAMES = ["north/cat_ann_31.5_train", "north/dog_bo_40_train", "south/dog_ann_2_val", "south/dog_cy_7_test"]


@pytest.fixture(params=["png", "wav"])
def read(request, tmp_path):
    from PIL import Image

    for name in NAMES:
        path = write_sound(tmp_path / f"{name}.{request.param}", np.zeros(9), format="WAV")
        if request.param == "png":
            Image.new("L", (4, 4)).save(path)
    (tmp_path / "list.csv").write_text("file\n" + "".join(f"{name}.{request.param}\n" for name in NAMES))

    def read(pattern, source=".", **keys):
        spec = DatasetSpec(path=tmp_path / source, pattern=f"{pattern}.{request.param}", **keys)
        return modality_of(spec).read(spec, None)

    return read


@pytest.mark.parametrize("source", [".", "list.csv"])
def test_fields_have_roles_by_their_names(read, source):
    dataset = read("{site}/{label}_{subject}_{age}_{split}", source)
    assert dataset.targets.tolist() == ["cat", "dog", "dog", "dog"]
    assert dataset.subjects.tolist() == ["ann", "bo", "ann", "cy"]
    assert dataset.groups.tolist() == ["north", "north", "south", "south"]
    assert dataset.official_test.tolist() == [False, False, False, True]


@pytest.mark.parametrize("source", [".", "list.csv"])
def test_the_config_gives_roles_to_other_fields(read, source):
    dataset = read(
        "{animal}_{who}_{age}_{}", source, target="age", subject="who", train_where={"animal": "dog"}
    )
    assert dataset.targets.tolist() == [31.5, 40, 2, 7]
    assert dataset.subjects.tolist() == ["ann", "bo", "ann", "cy"]
    assert dataset.trainable.tolist() == [False, True, True, True]


def test_folders_keep_the_roles_that_no_field_takes(read):
    assert read("{}_{subject}_{}_{}").targets.tolist() == ["north", "north", "south", "south"]


@pytest.mark.parametrize(
    ("pattern", "keys", "message"),
    [
        ("dog_{label}", {}, "1 of 4 file.*cat_ann.* do not match"),
        ("{label:q}", {}, "dataset.pattern cannot be"),
        ("{lable}_{}", {}, "no field .* has a role"),
        ("{label}_{}", {"subject": "who"}, "names 'who'"),
        ("{label}_{split}_{}", {}, "must be train, val or test, not 'ann'"),
    ],
)
def test_a_pattern_that_does_not_fit_says_why(read, pattern, keys, message):
    with pytest.raises(InputError, match=message):
        read(pattern, **keys)


def test_folders_are_subjects_where_names_give_the_labels(tmp_path):
    people = ["ann", "bo", "cy", "di", "ed"]
    for name in (f"{person}/{label}.wav" for person in people for label in ("no", "yes")):
        write_sound(tmp_path / name, np.zeros(9))
    spec = DatasetSpec(path=tmp_path, pattern="{label}.wav")
    assert modality_of(spec).read(spec, None).subjects.tolist() == sorted(2 * people)


def test_a_pattern_needs_no_yaml_quotes_on_the_command_line(tmp_path):
    config = read_config(str(tmp_path), ("dataset.pattern={label}_{}.wav",), every_key())
    assert config.tree["dataset"]["pattern"] == "{label}_{}.wav"


def test_a_subject_is_the_same_in_any_letter_case(tmp_path):
    for name in ("no_ann", "yes_Ann", "yes_ann", "no_bob"):
        write_sound(tmp_path / f"{name}.wav", np.zeros(9))
    spec = DatasetSpec(path=tmp_path, pattern="{label}_{subject}.wav")
    assert set(modality_of(spec).read(spec, None).subjects) == {"ann", "bob"}


WORDS = st.text("abZé7 .()+{", min_size=1, max_size=6)
SUFFIXES = st.sampled_from([".wav", ".WAV", ".mp3", ".jpeg", ".nii.gz"])


@given(st.lists(st.tuples(WORDS, WORDS, WORDS, SUFFIXES), min_size=1), SUFFIXES | st.just(""))
def test_fields_come_back_whatever_the_suffixes(files, pattern_suffix):
    names = [f"top/{site}/{subject}_{label}{suffix}" for site, subject, label, suffix in files]
    fields = fields_in_names(names, "{site}/{subject}_{label}" + pattern_suffix)
    assert list(zip(*fields.values(), strict=True)) == [file[:3] for file in files]


def test_a_field_may_take_the_suffix():
    assert fields_in_names(["cat.png", "dog.7.jpg"], "{label}.{}")["label"].tolist() == ["cat", "dog"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"{}{}_./:[]!<(*\\", "{}", "{label}", "{n:d}", "a", "d", "ti", "0", "wav"])))
def test_any_pattern_matches_or_is_refused(pieces):
    try:
        fields = fields_in_names(["north/cat_7.wav"], "".join(pieces))
    except InputError as error:
        assert "dataset.pattern" in str(error)
    else:
        assert all(values.shape == (1,) for values in fields.values())
