"""Runs the manual's marked examples, and follows its links."""

import glob
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

from scatcli.config.user import bundled_configs
from tests import synthetic
from tests.commands import scat, scat_json

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^<!-- tested( with torch)? -->\n```(\w+)\n(.*?)```", re.DOTALL | re.MULTILINE)


def run_commands(text):
    for line in text.splitlines():
        command, _, output = line.partition(" > ")
        program, *words = shlex.split(command, comments=True)
        assert program == "scat"
        result = scat(*(match for word in words for match in glob.glob(word) or [word]))  # noqa: PTH207
        if output:
            Path(output).write_text(result.stdout)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SCAT_RESULTS")
    synthetic.write_photos(tmp_path / "photos")
    synthetic.write_photos(tmp_path / "new", counts=(2,), seed=1)
    synthetic.write_freesurfer(tmp_path, synthetic.cohort(40))
    synthetic.write_freesurfer(tmp_path / "cohort", synthetic.cohort(10, seed=1))
    names = {}
    for needs_torch, language, text in EXAMPLE.findall(page.read_text()):
        if language == "yaml":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text)
        elif language == "sh":
            run_commands(text)
        elif not needs_torch or find_spec("torch"):
            exec(text, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.parametrize("name", bundled_configs())
def test_every_bundled_config_resolves_with_no_data(name):
    assert scat_json("config", name)["title"]
