"""A kind of data from outside the package gets every command, with no change to the engine."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from pydantic import Field

import scatcli
from scatcli.config.recipe import Raw, Recipe
from scatcli.modalities import registry
from scatcli.modalities.base import Modality
from scatcli.modalities.encoder import Encoder, Encoding
from scatcli.parameters import Count, Section, key
from scatcli.sources.dataset import Dataset, Samples
from tests.commands import refusal, scat, scat_json


class Words(Section):
    """How often each run of letters occurs in a gene."""

    kind: Literal["words"]
    letters: Count = key(2, "The length of a run.", le=4)


class GeneRecipe(Recipe):
    transform: Words | Raw = Field(discriminator="kind")


@dataclass(frozen=True)
class WordCounts(Encoder):
    letters: int

    @property
    def settings(self):
        return {"letters": self.letters}

    def output_shape(self, shape):
        return 4**self.letters, 1

    def __call__(self, batch):
        def counts(gene):
            words = np.convolve(gene, 4 ** np.arange(self.letters), "valid")
            return np.bincount(words, minlength=4**self.letters)[:, None] / len(words)

        return batch.in_order(
            [np.array([counts(gene) for gene in stack], np.float32) for stack in batch.stacks]
        )


class Sequences(Samples):
    def __init__(self, texts):
        self.texts = texts

    def __len__(self):
        return len(self.texts)

    def read(self, rows):
        return [np.array(["ACGT".index(letter) for letter in self.texts[row]]) for row in rows]


class Genes(Modality):
    name, recipe_type = "genes", GeneRecipe

    def recognises(self, spec):
        return spec.paths[0].suffix == ".genes"

    def read(self, spec, data_dir):
        return self.read_new(spec.paths, {}, "classification", None)

    def read_new(self, paths, input_spec, task, options):
        ids, labels, texts = np.array([line.split() for line in paths[0].read_text().splitlines()]).T
        return Dataset(Sequences(texts), ids, labels)

    def default_search(self, base, chosen, data, task):
        return [{"transform.letters": [1, 2], "model.kind": "ridge"}]

    def encoding(self, recipe, input_spec, device):
        return Encoding.of(WordCounts(recipe.transform.letters))


def write_genes(path, seed):
    """Both classes use each letter equally, and differ in whether letters come in pairs."""
    random, lines = np.random.default_rng(seed), []
    for number in range(40):
        letters = np.repeat(random.choice(list("ACGT"), random.integers(60, 90)), 1 + number % 2)
        lines.append(f"g{seed}-{number} {('single', 'paired')[number % 2]} {''.join(letters)}")
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def genes(tmp_path):
    before = dict(registry.MODALITIES)
    registry.register(Genes())
    yield write_genes(tmp_path / "old.genes", 0)
    registry.MODALITIES.clear()
    registry.MODALITIES.update(before)


def test_every_command_takes_it(genes, tmp_path):
    results = scat_json("evaluate", genes)
    (row,) = results["rows"]
    assert row["metrics"]["error_percent"] == 0
    assert row["runs"][0]["chosen"]["transform.letters"] == 2
    assert "old" in Path(scat_json("report", results["folder"])["page"]).read_text()

    scat("fit", genes, "--all", "-o", model := tmp_path / "m.h5")
    predicted = scat_json("predict", model, write_genes(tmp_path / "new.genes", 1))["predictions"]
    assert [line["prediction"] for line in predicted] == ["single", "paired"] * 20

    assert scat_json("features", genes, "-o", tmp_path / "f.h5")["shape"] == [40, 16, 1]
    scat("cache", "clear")
    submitted = scat_json("submit", genes, "--local", "--set", "split.repeats=2")
    assert submitted["rows"][0]["runs"] == row["runs"][:2]
    assert "at most 4" in refusal("evaluate", genes, "--set", "transform.letters=9")
    assert "does not apply to genes" in refusal("evaluate", genes, "--set", "preprocess.deskew=true")


@pytest.mark.parametrize("package", ["experiment", "cluster", "report", "pipeline", "config"])
def test_the_engine_names_no_kind_of_data(package):
    kinds = "|".join(registry.MODALITIES)
    for path in (Path(scatcli.__file__).parent / package).rglob("*.py"):
        assert not re.search(
            rf"modalities\.({kinds})\b|(kind|name) [=!]= \"({kinds})\"|\bTable\b", path.read_text()
        ), path
