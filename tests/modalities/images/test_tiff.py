import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from scatcli.errors import InputError
from scatcli.modalities.images.decode import read_image
from tests.modalities.samples import load, noise, pixels

GREY = noise(24, 40)


@pytest.fixture
def tiff(tmp_path):
    def save(array, name="a.tif", **options):
        tifffile.imwrite(tmp_path / name, array, **options)
        return tmp_path / name

    return save


@pytest.mark.parametrize("count", [2, 3, 4, 5, 12])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    "options",
    [
        {"planarconfig": "contig"},
        {"planarconfig": "separate", "compression": "lzw"},
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"imagej": True, "metadata": {"axes": "CYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "CYX"}, "compression": "zlib", "tile": (16, 16)},
    ],
)
def test_every_channel_is_kept(tiff, count, dtype, options):
    image = noise(24, 40, count, dtype=dtype)
    stored = image if options.get("planarconfig") == "contig" else np.moveaxis(image, -1, 0)
    assert_array_equal(read_image(tiff(stored, photometric="minisblack", **options)), image, strict=True)


@pytest.mark.parametrize("count", [1, 2, 4, 5])
def test_an_array_saved_with_no_options_keeps_its_channels(tiff, count):
    image = noise(24, 40, count, dtype=np.uint16) // 16
    assert_array_equal(read_image(tiff(image)), image.squeeze())


def test_declared_alpha_is_applied(tiff):
    image = np.dstack([GREY, GREY > 99]).astype(np.uint8) * np.uint8([1, 255])
    path = tiff(image, photometric="minisblack", extrasamples=["unassalpha"])
    assert_array_equal(read_image(path), np.where(GREY > 99, GREY, 255))
    assert_array_equal(read_image(path, "NHWC"), np.where(GREY > 99, GREY, 255))
    assert_array_equal(read_image(path, "HWC"), image)


def test_twins_are_equal(tiff, tmp_path):
    assert_array_equal(read_image(tiff(GREY, bigtiff=True, byteorder=">")), GREY)
    twelve_bits = np.round(GREY * (4095 / 255)).astype(np.uint16)
    for options in ({"bitspersample": 12}, {"ome": True, "metadata": {"SignificantBits": 12}}):
        assert_allclose(read_image(tiff(twelve_bits, **options)) / 65535, GREY / 255, atol=0.6 / 4095)
    for options in ({"subfiletype": 1}, {}):
        with tifffile.TiffWriter(tmp_path / "b.tif") as file:
            file.write(GREY)
            file.write(GREY[::4, ::4], **options)
        assert_array_equal(read_image(tmp_path / "b.tif"), GREY)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", "packbits"), ("L", "jpeg"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("RGBX", None)],
)
def test_ordinary_modes_agree_with_pillow(tmp_path, mode, compression):
    Image.fromarray(noise(24, 40, 3)).convert(mode).save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as image:
        assert_array_equal(read_image(tmp_path / "a.tif"), image.convert("L" if mode in "1L" else "RGB"))


@pytest.mark.parametrize(("dtype", "white"), [(np.int8, 255), (np.int16, 65535)])
def test_signed_pixels_do_not_wrap(tiff, dtype, white):
    signed = (GREY.astype(int) - 128).astype(dtype)
    assert_allclose(read_image(tiff(signed)), signed / white, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}}, "a z-stack"),
        ({"ome": True, "metadata": {"axes": "TYX"}}, "a time series"),
        ({"truncate": True}, "several pages"),
        ({"metadata": None}, "several pages"),
    ],
)
def test_a_stack_stops_unless_its_planes_are_called_channels(tiff, tmp_path, options, message):
    stack = noise(2, 24, 40)
    with pytest.raises(InputError, match=rf"a\.tif holds {message}.*dataset\.axes"):
        read_image(tiff(stack, **options))
    named = load(tmp_path, axes="CHW")
    assert_array_equal(pixels(named)[0], np.moveaxis(stack, 0, -1))
    assert named.samples.file_keys() != load(tmp_path).samples.file_keys()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}])
def test_a_cut_file_never_loses_channels_silently(tiff, options):
    path = tiff(noise(2, 6, 5), metadata={"axes": "CYX"}, **options)
    intact, image = path.read_bytes(), read_image(path)
    for length in range(0, len(intact), 7):
        path.write_bytes(intact[:length])
        try:
            assert_array_equal(read_image(path), image)
        except InputError as error:
            assert "a.tif" in str(error)


@pytest.mark.parametrize(
    ("dtype", "code", "declared"),
    [
        ("f4", np.finfo("f4").min, True),
        ("f4", np.finfo("f4").min, False),
        ("f4", -9999, False),
        ("f4", -1, True),
        ("i2", -32768, False),
        ("u2", 65535, True),
    ],
)
def test_no_data_stops(tiff, dtype, code, declared):
    image, tags = GREY.astype(dtype), [(42113, "s", 0, str(float(code)), True)] * declared
    assert read_image(tiff(image, extratags=tags)).shape == GREY.shape
    image[:3, :3] = code
    with pytest.raises(InputError, match=r"a\.tif has a pixel that holds the no-data value"):
        read_image(tiff(image, extratags=tags))


def test_a_clipped_measurement_is_no_code(tiff):
    assert read_image(tiff(np.linspace(-32768, 32767, 400).astype("i2").reshape(20, 20))).min() < -0.5


def test_mixed_depths_must_share_a_scale(tiff, tmp_path):
    tiff(GREY)
    tiff(GREY * np.uint16(257), "b.tif")
    assert len(load(tmp_path)) == 2
    for other in (GREY * np.uint16(16), GREY * np.uint16(64), GREY.astype(np.float32)):
        tiff(other, "b.tif")
        with pytest.raises(InputError, match="one depth and scale"):
            load(tmp_path)
