"""BIDS folders and names: which scans are samples, their labels, and their subjects."""

from itertools import product

import pytest

from scatcli.errors import InputError
from scatcli.modalities.volumes.reader import VolumeReader
from tests.commands import scat_json, sets
from tests.modalities.volumes.scans import load, save_scan, texture

PEOPLE = "participant_id\tgroup\tage\tsite\n" + "".join(
    f"sub-{n:02}\t{('control', 'patient')[n % 2]}\t{30.5 + n}\t{'AB'[n // 6]}\n" for n in range(12)
)


def save(path, shape=(4, 4, 4), seed=0):
    return save_scan(path, texture(shape, seed=seed))


@pytest.fixture
def study(tmp_path):
    for n in range(12):
        name = f"sub-{n:02}"
        save(tmp_path / f"{name}/anat/{name}_T1w.nii.gz", seed=n)
        save(tmp_path / f"{name}/anat/{name}_T2w.nii.gz")
        save(tmp_path / f"{name}/func/{name}_task-rest_bold.nii.gz", (4, 4, 4, 3))
        save(tmp_path / f"derivatives/prep/{name}/anat/{name}_desc-preproc_T1w.nii.gz")
        (tmp_path / f"{name}/anat/{name}_T1w.json").write_text("{}")
    (tmp_path / "participants.tsv").write_text(PEOPLE)
    return tmp_path


def test_the_raw_t1_scans_take_their_labels_from_the_participants(study):
    dataset = load(study, target="group")
    assert dataset.ids.tolist() == [f"sub-{n:02}/anat/sub-{n:02}_T1w.nii.gz" for n in range(12)]
    assert dataset.targets.tolist() == ["control", "patient"] * 6
    assert dataset.groups.tolist() == ["A"] * 6 + ["B"] * 6
    assert VolumeReader().read_new([study]).ids.tolist() == [str(study / name) for name in dataset.ids]


def test_sessions_share_a_subject_and_strangers_have_no_label(study):
    save(study / "sub-00/ses-2/anat/sub-00_ses-2_T1w.nii")
    save(study / "sub-99/anat/sub-99_T1w.nii")
    (study / "participants.tsv").write_text(PEOPLE.replace("sub-", "").replace("31.5", "n/a"))
    dataset = load(study, target="age")
    assert dataset.subjects[:3].tolist() == ["sub-00", "sub-00", "sub-01"]
    assert dataset.targets[:2].tolist() == [30.5, 30.5]
    assert dataset.labelled.tolist() == [True, True, False, *[True] * 10, False]


def test_the_group_is_not_taken_for_a_site(study):
    (study / "participants.tsv").write_text(PEOPLE.replace("site", "hand"))
    assert load(study, target="age").groups is None


def test_a_list_that_compares_its_groups_keeps_its_site(study):
    header, *rows = PEOPLE.splitlines()
    lines = [f"{row}\t{row[:6]}/anat/{row[:6]}_T1w.nii.gz\n" for row in rows]
    (study / "list.tsv").write_text(f"{header}\tpath\n" + "".join(lines))
    assert load(study / "list.tsv", target="age", keep="group").groups.tolist() == ["A"] * 6 + ["B"] * 6


def test_patients_are_compared_with_controls(study):
    keys = {"dataset.target": "age", "contrast.by": "group", "split.by": "folds"}
    plain = {"search": {}, "transform.kind": "none", "model.kind": "ridge"}
    (row,) = scat_json("evaluate", study, *sets(keys | plain))["rows"]
    assert (row["contrast"]["reference"], row["contrast"]["adjusted_for"]) == ("control", ["site", "age"])


@pytest.mark.parametrize(
    ("people", "target", "message"),
    [
        (PEOPLE, None, r"set dataset.target to .*\(group, age, site\)"),
        (PEOPLE.replace("sub-03", "sub-02"), "age", "line 5: sub-02 is listed twice"),
        (PEOPLE.replace("33.5", "old"), "age", "participants.tsv, row 5"),
    ],
)
def test_what_is_missing_or_wrong_is_named(study, people, target, message):
    (study / "participants.tsv").write_text(people)
    with pytest.raises(InputError, match=message):
        load(study, target=target)


@pytest.mark.parametrize(
    ("layout", "count"),
    [("ill/sub-{}_{}.nii", 3), ("ill/sub-{0}/anat/sub-{0}_{1}.nii", 3), ("{1}/sub-{0}_{1}.nii", 6)],
)
def test_kinds_of_scan_are_mixed_only_where_they_are_the_classes(tmp_path, layout, count):
    for person, kind in product(range(3), ("FLAIR", "T1w")):
        save(tmp_path / layout.format(person, kind))
    ids = load(tmp_path).ids.tolist()
    assert (len(ids), sum("T1w" in name for name in ids)) == (count, 3)


@pytest.mark.parametrize(
    ("layout", "people", "visits"), [("{0}/visit{2}/sub-{1}.nii", 6, 6), ("{0}/sub-{1}_ses-{2}.nii", 4, 2)]
)
def test_a_person_stays_whole_across_visit_folders_and_in_a_tiny_study(tmp_path, layout, people, visits):
    for person, visit in product(range(people), range(visits)):
        save(tmp_path / layout.format("ab"[person % 2], person, visit))
    dataset = load(tmp_path)
    assert len(set(dataset.subjects)) == people
    assert all(subject in name for subject, name in zip(dataset.subjects, dataset.ids, strict=True))


def test_people_who_are_the_classes_are_not_held_out(tmp_path):
    for person, visit in product(range(6), range(2)):
        save(tmp_path / f"sub-{person}/sub-{person}_ses-{visit}.nii")
    assert load(tmp_path).subjects is None


def test_a_shell_pattern_may_name_the_sidecars_too(study):
    scan, sidecar = (study / f"sub-00/anat/sub-00_T1w.{suffix}" for suffix in ("nii.gz", "json"))
    assert VolumeReader().read_new([sidecar, scan]).ids.tolist() == [str(scan)]
