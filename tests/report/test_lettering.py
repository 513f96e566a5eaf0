"""matplotlib warns of every glyph that it draws as a box, and here a warning fails the test."""

from html import unescape

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager, get_data_path

from scatcli.experiment.results.schema import Confusion
from scatcli.report import lettering
from scatcli.report.classes import confusion_block
from scatcli.report.drawing import png, report_style
from tests.commands import scat, scat_json, sets
from tests.synthetic import stack

pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """The machine has only matplotlib's fonts, and the files that a test adds to this list."""
    files, manager = [], font_manager.fontManager
    bundled = [font for font in manager.ttflist if font.fname.startswith(get_data_path())]
    monkeypatch.setattr(manager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    lettering._installed_families.cache_clear()
    yield files
    lettering._installed_families.cache_clear()


def write_font(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(character): "triangle"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (800, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def test_installed_fonts_are_used_and_only_the_rest_is_numbered(installed, tmp_path):
    installed += [write_font(tmp_path / "Cats.ttf", "猫"), write_font(tmp_path / "Dogs.ttf", "개")]
    classes = ["猫", "개", "кошка", "小 鸟 2", "बिल्ली"]
    with report_style():
        figure = confusion_block(Confusion(classes=classes, counts=np.eye(5, dtype=int).tolist())).figure
        assert lettering.make_legible(figure) == {"小 鸟": "[1]", "बिल्ली": "[2]"}
        png(figure)
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        assert [label.get_text() for label in labels] == ["猫", "개", "кошка", "[1] 2", "[2]"]


def test_a_report_explains_its_numbers_and_keeps_the_names_in_its_tables(tmp_path):
    images, _ = stack(30)
    np.savez(tmp_path / "pets.npz", images=images, labels=np.resize(["狗", "猫"], 30))
    settings = sets({"search": {}, "transform.J": 2, "split.repeats": 1})
    scat(
        "report", scat_json("evaluate", tmp_path / "pets.npz", *settings)["folder"], "-o", tmp_path / "report"
    )
    assert "[1] is 狗, [2] is 猫." in unescape((tmp_path / "report" / "report.html").read_text("utf-8"))
    (table,) = tmp_path.glob("report/tables/*confusion.csv")
    assert "狗,猫" in table.read_text("utf-8")
