import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from scatcli.errors import InputError
from scatcli.modalities.images.decode import read_image
from tests.modalities.samples import noise


@pytest.fixture
def decoded(tmp_path):
    def save_and_read(image, suffix=".png", **options):
        path = tmp_path / f"picture{suffix}"
        if isinstance(image, bytes | bytearray):
            path.write_bytes(image)
        else:
            (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
        return read_image(path)

    return save_and_read


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".ppm"])
@pytest.mark.parametrize("shape", [(7, 5), (7, 5, 3)])
def test_lossless_formats_give_the_saved_pixels(decoded, suffix, shape):
    assert_array_equal(decoded(noise(*shape), suffix), noise(*shape), strict=True)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("shape", [(7, 5), (7, 5, 3)])
def test_16_bits_are_kept(decoded, encode, shape):
    image = noise(*shape, dtype=np.uint16)
    assert_array_equal(decoded(encode(image)), image, strict=True)


def test_16_bit_tiff_layouts(decoded):
    colour = noise(7, 5, 3, dtype=np.uint16)
    grey, planes = colour[..., 0].copy(), np.moveaxis(colour, -1, 0).copy()
    assert_array_equal(decoded(imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig=2)), colour)
    assert_array_equal(decoded(imagecodecs.tiff_encode(grey, photometric="miniswhite")), 65535 - grey)
    assert_array_equal(decoded(imagecodecs.tiff_encode(grey, bigtiff=True)), grey)
    assert_array_equal(decoded(grey.astype(">u2"), ".tif"), grey, strict=True)
    assert_array_equal(decoded(grey, ".tif", compression="tiff_lzw"), grey)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(7, 5), (7, 5, 3)])
def test_float_tiff_is_not_clipped(decoded, dtype, shape):
    image = noise(*shape).astype(dtype) - 100.5
    data = imagecodecs.tiff_encode(image, photometric="rgb" if len(shape) == 3 else "minisblack")
    assert_array_equal(decoded(data), image, strict=True)


def test_palette_cmyk_and_one_bit_equal_their_twins(decoded):
    colour = Image.fromarray(noise(7, 5, 3))
    palette = colour.quantize(8)
    assert_array_equal(decoded(palette), decoded(palette.convert("RGB")))
    assert_array_equal(decoded(colour.convert("CMYK"), ".tif"), colour)
    assert_array_equal(decoded(noise(7, 5) > 99), (noise(7, 5) > 99) * 255)


def test_equal_channels_are_grey(decoded):
    image = np.dstack([noise(7, 5)] * 3)
    assert_array_equal(decoded(image), noise(7, 5))
    image[3, 3, 1] ^= 1
    assert decoded(image).shape == (7, 5, 3)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("ink", [0, 1])
def test_strokes_on_a_transparent_background_show(decoded, encode, dtype, ink):
    white, stroke = np.iinfo(dtype).max, np.eye(6)
    image = (np.dstack([np.full((6, 6, 3), ink), stroke]) * white).astype(dtype)
    assert_array_equal(decoded(encode(image)), (stroke if ink else 1 - stroke) * white)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_exif_orientation_is_applied_once(decoded, orientation, suffix, dtype):
    image = Image.fromarray(noise(7, 5, dtype=dtype))
    exif = image.getexif()
    exif[274] = orientation
    assert_array_equal(decoded(image, suffix, exif=exif), ImageOps.exif_transpose(image))


@pytest.mark.parametrize("suffix", [".tif", ".gif", ".png"])
def test_several_pages_are_refused(decoded, suffix):
    with pytest.raises(InputError, match=r"picture.*several pages"):
        decoded(noise(7, 5), suffix, save_all=True, append_images=[Image.fromarray(noise(7, 5, seed=1))])


def test_a_camera_jpeg_with_a_preview_is_one_image(decoded):
    preview = [Image.fromarray(noise(4, 4, 3))]
    assert decoded(noise(7, 5, 3), ".jpg", format="MPO", save_all=True, append_images=preview).shape == (
        7,
        5,
        3,
    )


def test_a_nan_pixel_names_the_image(decoded):
    with pytest.raises(InputError, match=r"picture\.tif has a pixel that is NaN"):
        decoded(np.array([[1, np.nan]], np.float32), ".tif")


def test_an_absurd_size_is_refused_from_the_header(decoded):
    data = bytearray(imagecodecs.png_encode(noise(7, 5)))
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="250,000,000"):
        decoded(data)


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_ppm(decoded, white):
    image = noise(7, 5, 3, dtype=np.uint16) % white
    expected = np.rint(image / white * 65535).astype(np.uint16)
    header = f"\n# a comment\n5 7\n{white}\n".encode()
    assert_array_equal(decoded(b"P6" + header + image.astype(">u2").tobytes(), ".ppm"), expected, strict=True)
    assert_array_equal(decoded(b"P3" + header + " ".join(map(str, image.flat)).encode(), ".ppm"), expected)
