import numpy as np
import pytest
from PIL import Image

from scatcli.modalities.images import masks
from scatcli.modalities.images.reader import read_new
from tests.modalities.samples import load, noise


def photo(seed):
    return noise(48, 48, seed=seed)


def disc(seed):
    rows, columns = np.ogrid[:48, :48]
    return np.uint8(255) * (np.hypot(rows - 20 - seed, columns - 24) < 12)


def regions(seed):
    return disc(seed) // 255 + 2 * np.roll(disc(seed) // 255, 9, axis=1)


def write(folder, pattern, draw):
    names = [pattern.format(label, number) for label in "ab" for number in range(3)]
    for seed, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(draw(seed)).save(folder / name)
    return names


@pytest.mark.parametrize("draw", [disc, regions])
@pytest.mark.parametrize(
    ("images", "companions"),
    [
        ("{}/{}.png", "{}/{}_mask.png"),
        ("{}/x ({}).png", "{}/x ({})_mask_1.png"),
        ("{}/{}.png", "{}/{}-lesion.tif"),
        ("{}/img_{}.png", "{}/GT_{}.png"),
        ("{}/{}.jpg", "{}/{}.png"),
        ("{}/images/{}.png", "{}/masks/{}.png"),
        ("images/{}/{}.png", "ground_truth/{}/{}.png"),
        ("{}/{}.png", "Masks/{}{}.png"),
    ],
)
def test_masks_are_passed_over_and_counted(tmp_path, images, companions, draw):
    names = write(tmp_path, images, photo)
    write(tmp_path, companions, draw)
    dataset = load(tmp_path)
    assert (dataset.ids.tolist(), "".join(dataset.targets)) == (names, "aaabbb")
    assert "Passed over 6 mask(s)" in dataset.notes[0]
    assert len(read_new([tmp_path])) == 6


def test_several_families_and_jpeg_masks(tmp_path):
    names = write(tmp_path, "{}/{}.png", photo)
    for pattern in ("{}/{}_mask.jpg", "{}/{}_seg.png", "labels/{}{}.png"):
        write(tmp_path, pattern, disc)
    assert load(tmp_path).ids.tolist() == names


@pytest.mark.parametrize(
    "files",
    [
        {"mask/{}{}.png": photo, "no_mask/{}{}.png": photo},
        {"{}/{}.png": photo, "{}/{}_mask.png": photo},
        {"{}/{}_mask.png": disc},
        {"mask/{}{}.png": disc, "hat/{}{}.png": disc},
        {"label_0/{}{}.png": disc, "label_1/{}{}.png": photo},
        {"sketch/{}{}.png": disc, "photo/{}{}.png": photo},
    ],
)
def test_samples_are_not_taken_for_masks(tmp_path, files):
    names = [name for pattern, draw in files.items() for name in write(tmp_path, pattern, draw)]
    assert load(tmp_path).ids.tolist() == sorted(names)


def test_jpeg_and_png_twins_with_two_more_families(tmp_path):
    names = write(tmp_path, "{}/{}.jpg", photo)
    for pattern in ("{}/{}.png", "{}/{}_mask.png", "{}/{}_seg.png"):
        write(tmp_path, pattern, disc)
    assert load(tmp_path).ids.tolist() == names


def test_few_files_are_decoded(tmp_path):
    names = [f"a/{number}.{suffix}" for number in range(2000) for suffix in ("jpg", "png")]
    decoded = []

    def decode(path):
        decoded.append(path)
        return disc(0) if path.suffix == ".png" else photo(0)

    assert masks.find_masks(tmp_path, names, decode) == set(names[1::2])
    assert len(decoded) <= 24
