"""However a study's tables are laid out, split or ordered, each subject keeps its own values."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scatcli.modalities.tables.categories import TableWithText, in_known_spelling
from tests.modalities.tables.files import REGIONS, read, write

many = settings(max_examples=30)
SUBJECTS = [f"sub-{number:02}" for number in range(6)]
FEW_REGIONS = REGIONS[:4]
FORMS = {
    "freesurfer": lambda side, region: f"{side}_{region}_thickness",
    "parcid-only": lambda side, region: region,
    "enigma": lambda side, region: f"{side[0].upper()}_{region}_thickavg",
    "ppmi": lambda side, region: f"{side}_{region}",
}
some_subjects = st.lists(st.sampled_from(SUBJECTS[2:]), unique=True).flatmap(
    lambda others: st.permutations(SUBJECTS[:2] + others)
)


def thickness(subject, side, region):
    return round(2 + SUBJECTS.index(subject) / 10 + REGIONS.index(region) / 100 + (side == "rh") / 1000, 3)


def age(subject):
    return 20.5 + 7 * (SUBJECTS.index(subject) % 2) + SUBJECTS.index(subject) % 3


@many
@given(st.data())
def test_hemispheres_and_ages_meet_in_any_form_and_order(data):
    listed = {}
    with TemporaryDirectory() as name:
        for side in ("lh", "rh"):
            listed[side], regions = data.draw(some_subjects), data.draw(st.permutations(FEW_REGIONS))
            spelt = FORMS[form := data.draw(st.sampled_from(sorted(FORMS)))]
            id_header = "SubjID" if form == "enigma" else f"{side}.aparc.thickness"
            rows = [[id_header, *(spelt(side, region) for region in regions)]]
            rows += [[s, *(thickness(s, side, region) for region in regions)] for s in listed[side]]
            if form in ("freesurfer", "parcid-only") and data.draw(st.booleans()):
                rows = list(zip(*rows, strict=True))
            write(Path(name), side + data.draw(st.sampled_from([".tsv", ".csv"])), rows)
        aged, case = data.draw(some_subjects), data.draw(st.sampled_from([str.lower, str.upper]))
        write(Path(name), "ages.csv", [["Age", "participant_id"], *([age(s), case(s)] for s in aged)])
        dataset = read(Path(name), target="age")
    assert sorted(dataset.ids) == sorted(set(listed["lh"]) & set(listed["rh"]))
    columns = dataset.samples.columns
    assert len(columns) == 2 * len(FEW_REGIONS)
    for subject, values, target in zip(dataset.ids, dataset.samples.values, dataset.targets, strict=True):
        assert_allclose(values, [thickness(subject, *column.split("_")[:2]) for column in columns])
        assert_allclose(target, age(subject) if subject in aged else np.nan)


@many
@given(
    st.sets(st.tuples(st.sampled_from(SUBJECTS), st.integers(1, 11)), min_size=3).map(sorted),
    st.sampled_from(["{}_ses-{}", "{}_ses-{:02}", "{0}_ses-{1}.long.{0}"]),
    st.sampled_from(["ses-{}", "ses-{:02}", "{}"]),
    st.randoms(),
)
def test_each_visit_takes_its_own_age(visits, scan_name, visit_name, random):
    scans = [[scan_name.format(s, visit), 2 + visit / 100, 3 - visit / 50] for s, visit in visits]
    ages = [[s, visit_name.format(visit), age(s) + visit] for s, visit in visits]
    random.shuffle(ages)
    with TemporaryDirectory() as name:
        write(
            Path(name),
            "lh.tsv",
            [["lh.aparc.thickness", "lh_cuneus_thickness", "lh_insula_thickness"], *scans],
        )
        write(Path(name), "ages.tsv", [["participant_id", "session_id", "age"], *ages])
        dataset = read(Path(name), target="age", columns=["lh_cuneus_thickness", "lh_insula_thickness"])
    assert dataset.subjects.tolist() == [subject for subject, _ in visits]
    assert_allclose(dataset.targets, [age(subject) + visit for subject, visit in visits])


@many
@given(st.lists(st.text("abé =1", min_size=1, max_size=3), min_size=2, max_size=5, unique=True), st.data())
def test_indicators_tell_a_columns_values_apart_in_any_letter_case(levels, data):
    cells = data.draw(st.lists(st.sampled_from([*levels, ""]), min_size=1, max_size=8))
    text = in_known_spelling("cut", np.array([cell.upper() for cell in cells]), levels, [])
    values = TableWithText.of(np.zeros((len(cells), 0)), [], {"cut": text}, {"cut": levels}).values
    assert np.isnan(values).all(axis=1).tolist() == [cell == "" for cell in cells]
    assert len(np.unique(np.nan_to_num(values, nan=-1), axis=0)) == len(set(cells))
