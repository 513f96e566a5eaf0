"""NIfTI and MGZ files: orientation, spacing, channels, masks and damage."""

from itertools import permutations, product

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from tests.modalities.volumes.scans import kind_of, load, save_scan, texture, volumes


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mgz"])
def test_a_scan_reads_the_same_in_all_48_orientations(tmp_path, suffix):
    original = nibabel.Nifti1Image(texture((5, 6, 7)), np.diag([0.9, 1.2, 2.5, 1]))
    turns = product(permutations(range(3)), product((1, -1), repeat=3))
    for number, (order, signs) in enumerate(turns):
        turned = original.as_reoriented(np.transpose([order, signs]))
        save_scan(tmp_path / f"{number}{suffix}", np.asarray(turned.dataobj), affine=turned.affine)
    first, *others = volumes(tmp_path)
    assert (first.shape, len(others)) == ((5, 8, 19), 47)
    for other in others:
        assert_array_equal(other, first)


def test_resampling_puts_each_value_at_its_place_in_millimetres(tmp_path):
    def wave(shape, spacing):
        centred = np.indices(shape).T - (np.array(shape) - 1) / 2
        return np.sin((centred * spacing) @ (0.2, 0.15, 0.1)).T.astype(np.float32)

    for name, shape, spacing in (
        ("a", (24, 24, 24), (1, 1, 1)),
        ("b", (24, 24, 12), (1, 1, 2)),
        ("c", (48, 48, 8), (0.5, 0.5, 3)),
    ):
        save_scan(tmp_path / f"{name}.nii", wave(shape, spacing), spacing)
    exact, *resampled = volumes(tmp_path)
    assert_array_equal(exact, wave((24, 24, 24), 1))
    for volume in resampled:
        assert_allclose(volume[5:-5, 5:-5, 5:-5], exact[5:-5, 5:-5, 5:-5], atol=2e-3)


def test_units_slope_and_negative_values_are_honoured(tmp_path):
    stored = texture().astype(np.int16)
    image = nibabel.Nifti1Image(stored, np.diag([500, 500, 500, 1]))
    image.header.set_xyzt_units("micron")
    image.header.set_slope_inter(2, -1024)
    nibabel.save(image, tmp_path / "ct.nii")
    assert load(tmp_path).samples.spacing == 0.5
    assert_array_equal(volumes(tmp_path)[0], 2.0 * stored - 1024)


def test_a_header_in_another_unit_stops(tmp_path):
    for name, side in (("a", 1), ("b", 1), ("metres", 0.001)):
        save_scan(tmp_path / f"{name}.nii", texture(), (side,) * 3)
    with pytest.raises(InputError, match=r"metres\.nii has voxels of 0\.001 mm"):
        load(tmp_path)


def test_a_fourth_axis_is_time_unless_it_is_called_channels(tmp_path):
    frames = texture((6, 7, 8, 3))
    save_scan(tmp_path / "bold.nii.gz", frames)
    with pytest.raises(InputError, match=r"bold\.nii\.gz is a time series of 3 frames.*DHWC"):
        load(tmp_path)
    assert_array_equal(volumes(tmp_path, axes="DHWC")[0], frames)


@pytest.mark.parametrize(("stored", "read"), [((1,), ()), ((1, 2), (2,))])
def test_one_frame_is_a_volume_and_a_fifth_axis_holds_channels(tmp_path, stored, read):
    voxels = texture((6, 7, 8, *stored))
    save_scan(tmp_path / "a.nii", voxels)
    assert_array_equal(volumes(tmp_path)[0], voxels.reshape(6, 7, 8, *read))


def test_colours_are_channels(tmp_path):
    colours = np.random.default_rng(0).integers(0, 255, (4, 5, 6, 3), np.uint8)
    save_scan(tmp_path / "a.nii", colours.view([(name, "u1") for name in "RGB"])[..., 0])
    assert_array_equal(volumes(tmp_path)[0], colours)


@pytest.mark.parametrize("value", [np.nan, np.inf, -3.4e38])
def test_a_voxel_that_is_not_a_measurement_stops(tmp_path, value):
    voxels = texture()
    voxels[3, 4, 5] = value
    save_scan(tmp_path / "hole.nii", voxels)
    with pytest.raises(InputError, match=r"hole\.nii has a voxel that is NaN"):
        volumes(tmp_path)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mgz"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    path = save_scan(tmp_path / f"bad{suffix}", texture())
    intact = path.read_bytes()
    flipped = bytearray(intact)
    flipped[len(intact) // 2] ^= 1
    cuts = [intact[:length] for length in (0, 100, 360, len(intact) // 2, len(intact) - 3)]
    for contents in cuts if suffix == ".nii" else [*cuts, flipped]:  # only gzip has a checksum
        path.write_bytes(contents)
        with pytest.raises(InputError, match=r"cannot read .*bad\."):
            volumes(tmp_path)


def test_a_header_that_claims_too_much_is_refused_unread(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(64))
    with pytest.raises(InputError, match=r"huge\.nii has 30000x30000x30000 voxels"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("scan", "mask"),
    [
        ("a/{}.nii.gz", "a/{}_seg.nii.gz"),
        ("a/{}.nii.gz", "a/{}_lesion.nii.gz"),
        ("imagesTr/{}.nii", "labelsTr/{}.nii"),
        ("a/{}/T1.mgz", "a/{}/aparc+aseg.mgz"),
        ("a/sub-{}_T1w.nii", "a/sub-{}_dseg.nii"),
    ],
)
def test_masks_beside_their_scans_are_passed_over(tmp_path, scan, mask):
    for number in range(3):
        voxels = texture(smoothing=3, seed=number)
        save_scan(tmp_path / scan.format(number), voxels)
        save_scan(tmp_path / mask.format(number), np.digitize(voxels, (0, 120)).astype(np.uint8))
    dataset = load(tmp_path)
    assert dataset.ids.tolist() == [scan.format(number) for number in range(3)]
    assert any("Passed over 3 mask(s)" in note for note in dataset.notes)


def test_a_data_set_of_masks_is_kept(tmp_path):
    for number in range(3):
        save_scan(tmp_path / f"a/{number}_mask.nii", (texture(seed=number) > 0).astype(np.uint8))
    assert len(load(tmp_path)) == 3


def test_scans_are_recognised_among_sidecars_and_in_lists(tmp_path):
    for name in ("ill/a", "well/b"):
        save_scan(tmp_path / f"scans/{name}.nii.gz", texture())
        for suffix in (".json", ".tsv", "_qc.png"):
            (tmp_path / f"scans/{name}{suffix}").write_text("1")
    (tmp_path / "list.csv").write_text("path,age\nscans/ill/a.nii.gz,60.5\nscans/well/b.nii.gz,71.2\n")
    assert load(tmp_path / "scans").targets.tolist() == ["ill", "well"]
    assert kind_of(tmp_path / "list.csv") == "volumes"
    assert load(tmp_path / "list.csv", task="regression").targets.tolist() == [60.5, 71.2]


def test_another_format_asks_to_be_converted(tmp_path):
    (tmp_path / "a.nrrd").write_text("NRRD0004")
    with pytest.raises(InputError, match=r"a\.nrrd: convert them to NIfTI"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["sub-0{}_ses-{}_T1w", "ADNI_002_S_041{}_MR_{}", "OAS2_000{}_MR{}"])
def test_the_visits_of_one_person_share_a_subject(tmp_path, name):
    for person, visit in product(range(10), range(2)):
        save_scan(tmp_path / f"{'ab'[person // 5]}/{name.format(person, visit)}.nii", texture((3, 3, 3)))
    subjects = load(tmp_path).subjects
    assert_array_equal(subjects[::2], subjects[1::2])
    assert len(set(subjects)) == 10
