"""However a volume is saved it reads the same, and however it is damaged the file is named."""

from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.volumes.bids import of_one_kind
from scatcli.modalities.volumes.files import VolumeFiles, read_header, read_voxels
from scatcli.sources.scanning import Scan

many = settings(max_examples=50)
sizes = st.tuples(*[st.integers(2, 6)] * 3)
spacings = st.tuples(*[st.sampled_from([0.25, 0.5, 1.0, 1.25, 3.0])] * 3)


def counting(shape):
    return (np.arange(np.prod(shape)) % 120).reshape(shape)


def saved_and_read(name, save, axes=None):
    with TemporaryDirectory() as folder:
        save(path := Path(folder) / name)
        return read_header(path, axes), read_voxels(path, axes)


@many
@given(
    size=sizes,
    spacing=spacings,
    order=st.permutations(range(3)),
    signs=st.tuples(*[st.sampled_from([1, -1])] * 3),
    stored=st.sampled_from(["u1", "<i2", ">i2", "<u2", "<i4", "<f4", ">f4", "<f8"]),
    slope=st.sampled_from([1, 0.5, -2]),
    spare_axes=st.integers(0, 2),
    version=st.sampled_from([nibabel.Nifti1Image, nibabel.Nifti2Image]),
    only_qform=st.booleans(),
    name=st.sampled_from(["a.nii", "a.nii.gz", "A.NII", "A.NII.GZ", "é 1.5.nii.gz"]),
)
def test_a_nifti_file_reads_the_same_however_it_is_saved(
    size, spacing, order, signs, stored, slope, spare_axes, version, only_qform, name
):
    upright = nibabel.Nifti1Image(counting(size).astype("i2"), np.diag([*spacing, 1]))
    turned = upright.as_reoriented(np.transpose([order, signs]))
    voxels = np.asarray(turned.dataobj).reshape(turned.shape + (1,) * spare_axes)
    header = version.header_class(endianness=">" if stored[0] == ">" else "<")
    image = version(voxels.astype(stored), turned.affine, header, dtype=stored)
    image.header.set_slope_inter(slope, -7)
    if only_qform:
        image.set_qform(turned.affine, "scanner")
        image.set_sform(None, "unknown")
    header, read = saved_and_read(name, image.to_filename)
    assert (header.size, header.channels) == (size, 1)
    assert_allclose(header.spacing, spacing, rtol=1e-6)
    assert_array_equal(read[..., 0], slope * counting(size) - 7)


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(st.integers(0, 351), st.sampled_from([0, 1, 7, 64, 127, 128, 255]))
def test_an_altered_nifti_header_is_refused_by_name_or_gives_finite_voxels(position, byte):
    content = bytearray(nibabel.Nifti1Image(counting((4, 5, 6)).astype("i2"), np.eye(4)).to_bytes())
    content[position] = byte
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "odd.nii").write_bytes(content)
        try:
            (volume,) = VolumeFiles([path], None).read(np.arange(1))
        except InputError as error:
            assert "odd.nii" in str(error)
        else:
            assert volume.size and np.isfinite(volume).all()


@many
@given(sizes, spacings, st.sampled_from([("um", 1e-3), ("nm", 1e-6), ("mm", 1)]), st.booleans(), st.data())
def test_a_tiff_stack_keeps_its_voxels_and_its_spacing(size, spacing, unit, is_ome, data):
    channels = data.draw(st.integers(1, 3))
    voxels = counting((*size, channels)).astype(data.draw(st.sampled_from(["u1", "u2", "f4"])))
    axes = data.draw(st.sampled_from(["ZCYX", "CZYX"])) if is_ome else "ZCYX"
    options = {"byteorder": data.draw(st.sampled_from("<>")), "photometric": "minisblack"}
    options["compression"] = data.draw(st.sampled_from([None, "zlib", "lzw"]))
    if is_ome:
        metadata = {f"PhysicalSize{axis}": side for axis, side in zip("ZYX", spacing, strict=True)}
        metadata |= {f"PhysicalSize{axis}Unit": unit[0].replace("u", "µ") for axis in "ZYX"}
        options |= {"ome": True, "metadata": metadata | {"axes": axes}}
    else:
        options |= {"imagej": True, "resolution": (1 / spacing[2], 1 / spacing[1])}
        options["metadata"] = {"axes": axes, "spacing": spacing[0], "unit": unit[0]}
    stored = voxels.transpose(["ZYXC".index(axis) for axis in axes])
    header, read = saved_and_read("a.tif", lambda path: tifffile.imwrite(path, stored, **options))
    assert (header.size, header.channels) == (size, channels)
    assert_allclose(header.spacing, np.multiply(spacing, unit[1]), rtol=1e-6)
    assert_array_equal(read, voxels)


@many
@given(sizes, st.permutations("DHWC"), st.booleans())
def test_an_array_follows_its_named_axes(size, axes, is_fortran):
    voxels = counting((*size, 2))
    stored = voxels.transpose(["DHWC".index(axis) for axis in axes]).copy("F" if is_fortran else "C")
    header, read = saved_and_read("a.npy", lambda path: np.save(path, stored), "".join(axes))
    assert (header.size, header.channels) == (size, 2)
    assert_array_equal(read, voxels)


@many
@given(
    st.sets(
        st.tuples(st.sampled_from(["01", "02", "CON3"]), st.sampled_from(["T1w", "T2w", "bold", "mask"]))
    ),
    st.sampled_from(["sub-{0}_{1}.nii", "ill/sub-{0}/ses-1/anat/sub-{0}_ses-1_run-2_{1}.nii.gz"]),
)
def test_no_person_keeps_two_kinds_of_scan_and_none_loses_a_t1(scans, layout):
    kept = of_one_kind(Scan([layout.format(*scan) for scan in sorted(scans)], [])).names
    left = {scan for scan in scans if layout.format(*scan) in kept}
    assert {scan for scan in scans if scan[1] in ("T1w", "mask")} <= left
    people = [person for person, kind in left if kind != "mask"]
    assert len(people) == len(set(people))
