"""Tiny generated data sets, saved as users save theirs."""

import csv

import numpy as np
from PIL import Image

REGIONS = ("cuneus", "insula", "lingual", "fusiform", "precuneus", "precentral")
ANGLES = {"across": 0.0, "slant": np.pi / 4, "upright": np.pi / 2}


def stripes(label, rng, shape=(16, 16), noise=25):
    rows, columns = np.indices(shape)
    along = rows * np.cos(ANGLES[label]) + columns * np.sin(ANGLES[label])
    wave = 128 + 60 * np.sin(1.3 * along + rng.uniform(0, 7))
    return (wave + rng.normal(0, noise, shape)).clip(0, 255).astype(np.uint8)


def write_photos(folder, counts=(10, 10, 10), seed=0, shape=(16, 16), colour=False):
    """One folder of stripes for each angle."""
    rng = np.random.default_rng(seed)
    for label, count in zip(ANGLES, counts, strict=False):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            planes = [stripes(label, rng, shape) for _ in range(3 if colour else 1)]
            Image.fromarray(np.squeeze(np.dstack(planes))).save(folder / label / f"{seed}-{number:02}.png")
    return folder


def stack(count=60, seed=0, noise=25):
    rng = np.random.default_rng(seed)
    labels = np.resize(list(ANGLES), count)
    return np.array([stripes(label, rng, noise=noise) for label in labels]), labels


def cohort(count=60, seed=0, scans=1):
    """Columns by name. The cortex thins with age, and a subject's scans are nearly alike."""
    rng = np.random.default_rng([seed, 1])  # not the stream that draws the splits
    ages = rng.uniform(20, 80, count).round(1)
    thickness = 3 - 0.01 * ages[:, None] + rng.normal(0, 0.12, (count, 2 * len(REGIONS)))
    thickness = np.repeat(thickness, scans, axis=0) + rng.normal(0, 0.003, (count * scans, 2 * len(REGIONS)))
    names = [f"{side}_{region}_thickness" for side in ("lh", "rh") for region in REGIONS]
    ids = [f"sub-{seed}x{subject}_ses-{scan}" for subject in range(count) for scan in range(scans)]
    return {
        "participant_id": np.array(ids),
        "age": np.repeat(ages, scans),
        "site": np.repeat(np.resize(["north", "south", "west"], count), scans),
        **dict(zip(names, thickness.round(4).T, strict=True)),
    }


def write_table(path, columns, delimiter=","):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(["" if cell != cell else cell for cell in row])
    return path


def write_freesurfer(folder, columns):
    """One `aparcstats2table` file a hemisphere, and a workbook of ages in another order."""
    import openpyxl

    folder.mkdir(parents=True, exist_ok=True)
    for side in ("lh", "rh"):
        regions = {name: values for name, values in columns.items() if name.startswith(side)}
        table = {f"{side}.aparc.thickness": columns["participant_id"], **regions}
        write_table(folder / f"{side}.tsv", table, "\t")
    book = openpyxl.Workbook()
    book.active.append(["Subject", "Age"])
    for name, age in reversed(list(zip(columns["participant_id"], columns["age"], strict=True))):
        book.active.append([str(name), None if age != age else float(age)])
    book.save(folder / "ages.xlsx")
    return [folder / name for name in ("lh.tsv", "rh.tsv", "ages.xlsx")]
