"""The error rates of a study's statistics, and the gain from calibrating on a new site's controls.

python benchmarks/brain_age.py contrast      # simulated studies, with and without an effect
python benchmarks/brain_age.py permutations  # simulated studies in which the features show only the site
python benchmarks/brain_age.py calibration   # needs ABIDE
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.schema import Row
from scatcli.experiment.run.evaluate import evaluate
from scatcli.experiment.run.site_calibration import SiteCalibration

SUBJECTS, COLUMNS, CONTROLS = 240, 20, 30


def simulated(seed: int, planted: float, ageing: float) -> pd.DataFrame:
    """Three sites of different ages and scanners. The patients are older, and mostly at the last site."""
    random = np.random.default_rng([seed, 7])
    is_patient = np.arange(SUBJECTS) % 2 == 1
    sites = np.array(
        [random.choice(3, p=[0.15, 0.3, 0.55] if ill else [0.5, 0.3, 0.2]) for ill in is_patient]
    )
    ages = 35 + 6 * sites + 8 * is_patient + random.uniform(-15, 15, SUBJECTS)
    brain_ages = ages + planted * is_patient + random.normal(0, 2, SUBJECTS)
    values = random.normal(3, 0.1, (SUBJECTS, COLUMNS)) + random.normal(0, 0.05, (3, COLUMNS))[sites]
    values -= ageing * brain_ages[:, None] * random.uniform(0.5, 1.5, COLUMNS)
    described = {"age": ages, "site": sites, "diagnosis": np.where(is_patient, "patient", "control")}
    return pd.DataFrame(values).add_prefix("f").assign(**described).round(4)


def study(table: pd.DataFrame, folder: Path, keys: dict[str, Any], permutations: int = 0) -> Row:
    table.to_csv(folder / "study.csv", index=False)
    config = {
        "dataset": {"path": "study.csv", "target": "age", "group": "site", **keys},
        "split": {"by": "folds", "link_similar": False},
        "transform": {"kind": "none"},
        "model": {"kind": "ridge", "alpha": [30, 3, 0.3, 0.03]},
        "contrast": {"by": "diagnosis"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    return evaluate(Experiment.open(str(folder / "study.yaml")), permutations).rows[0]


def contrast(folder: Path) -> None:
    for planted, count in ((0, 200), (2, 40)):
        keys = {"train_where": {"diagnosis": "control"}}
        rows = [study(simulated(seed, planted, 0.015), folder, keys) for seed in range(count)]
        found = [row.contrast.differences[0] for row in rows if row.contrast]
        figures = {
            "mean difference": [entry.difference for entry in found],
            "mean slope": [row.contrast.slope or 0 for row in rows if row.contrast],
            "share with p < 0.05": [entry.p_value < 0.05 for entry in found],
            "% of subjects within their interval": [row.coverage_percent or 0 for row in rows],
        }
        means = ", ".join(f"{name} {np.mean(values):.3g}" for name, values in figures.items())
        print(f"{count} studies with a gap of {planted}: {means}")


def permutations(folder: Path) -> None:
    rows = [study(simulated(seed, 0, 0), folder, {}, 99) for seed in range(100)]
    p_values = np.array([row.permutation_test.p_values["mae"] for row in rows if row.permutation_test])
    beats_chance = np.mean([row.beats_chance["mae"] for row in rows])
    print(f"{beats_chance:.0%} beat chance, and p <= 0.05 in {np.mean(p_values <= 0.05):.0%}")


def calibration(folder: Path) -> None:
    """Each site is predicted by a model that never saw it, and scored on those who did not calibrate."""
    experiment = Experiment.open("abide", ("split.by=group", "dataset.keep=DX_GROUP"))
    evaluate(experiment)
    random, lines = np.random.default_rng(0), {}
    for site, table in pd.read_csv(experiment.folder / "predictions.csv").groupby("site"):
        controls = table.index[table.DX_GROUP == 2]
        errors, count = [], min(CONTROLS, len(controls))
        for _ in range(50 if count < len(controls) else 1):
            drawn = table.loc[random.choice(controls, count, replace=False)]
            line = SiteCalibration.fit(drawn.target.to_numpy(), drawn.prediction.to_numpy())
            rest = table.drop(drawn.index)
            errors.append(
                [(values - rest.target).abs().mean() for values in (rest.prediction, line(rest.prediction))]
            )
        lines[site] = [count, *np.mean(errors, axis=0)]
    summary = pd.DataFrame(lines, index=["controls", "before", "after"]).T
    print(summary.round(2))
    for sites in (summary, summary[summary.controls == CONTROLS]):
        gains = (sites.after < sites.before).sum()
        print(f"{len(sites)} sites, {gains} gain: {sites.before.mean():.2f} to {sites.after.mean():.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(SCAT_CACHE=f"{scratch}/cache", SCAT_RESULTS=f"{scratch}/results")
        {"contrast": contrast, "permutations": permutations, "calibration": calibration}[sys.argv[1]](
            Path(scratch)
        )
