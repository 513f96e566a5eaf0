"""Small data sets for the reports and the studies."""

import numpy as np

from scatcli.store.csv_text import csv_text


def stripes(folder, names=("across", "down", "plain"), per_class=12, side=16, noise=1.5):
    """Noisy images of which each class has its own direction."""
    random, labels = np.random.default_rng(0), np.repeat(np.arange(len(names)), per_class)
    rows, columns = np.indices((side, side))
    angles = np.pi * labels[:, None, None] / len(names)
    phases = random.uniform(0, 2 * np.pi, angles.shape)
    images = np.cos(2 * (rows * np.cos(angles) + columns * np.sin(angles)) + phases)
    images += random.normal(0, noise, images.shape)
    np.savez(folder / "stripes.npz", images=images.astype(np.float32), labels=np.array(names)[labels])
    return folder / "stripes.npz"


def cohort(folder, sites=("north", "south", "west"), rows=90, regions=8):
    """A config for a table in which every region thins with age."""
    random = np.random.default_rng(0)
    ages = random.uniform(20, 80, rows)
    values = (
        3 - ages[:, None] * random.uniform(0.005, 0.015, regions) + random.normal(0, 0.1, (rows, regions))
    )
    lines = [(f"s{n}", ages[n], sites[n % len(sites)], *values[n]) for n in range(rows)]
    header = ["id", "age", "site", *(f"r{n}" for n in range(regions))]
    (folder / "cohort.csv").write_text(csv_text(header, lines))
    (folder / "cohort.yaml").write_text(
        "dataset: {path: cohort.csv, id: id, target: age, group: site, columns: 'r*'}\n"
        "split: {repeats: 2, folds: 3}\n"
        "transform: {J: 3, order: 1}\n"
    )
    return folder / "cohort.yaml"
