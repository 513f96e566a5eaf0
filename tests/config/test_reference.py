import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_key_reference_is_current():
    page = runpy.run_path(str(DOCS / "config_reference.py"))["page"]()
    assert (DOCS / "config.md").read_text("utf-8") == page, "run `python docs/config_reference.py`"
