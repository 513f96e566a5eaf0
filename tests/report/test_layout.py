"""What a reader can see: text that stays inside its figure, apart from other text, and explained."""

from html import unescape
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from scatcli.experiment.results.folder import read_results, write_results
from scatcli.experiment.results.names import HEADINGS
from scatcli.experiment.results.schema import ClassScores, Importance, Member, Mistake, Scatter, Trial
from scatcli.report import phone
from scatcli.report.contents import blocks_of, results_block
from scatcli.report.curve import learning_curve
from scatcli.report.drawing import report_style, wrapped
from scatcli.report.errors import scatter_block
from scatcli.report.gaps import importance_block
from scatcli.report.mistakes import mistakes_block
from scatcli.report.validation import validation_block
from tests.commands import scat
from tests.report.test_reading import ERROR, METRICS, results, row, run
from tests.report.test_report import FORMAT_1


def drawn_texts(figure):
    texts = [text for legend in figure.legends for text in legend.get_texts()]
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
        texts += [axis.label, *(tick.label1 for tick in ticks)]
    return [text for text in texts if text.get_visible() and text.get_text()]


def faults(figure):
    """The texts that leave the figure, and the pairs that touch."""
    figure.draw_without_rendering()
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in drawn_texts(figure)]
    page = figure.bbox.padded(1)
    outside = [text for text, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))]
    return outside + [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


def crowded_blocks():
    settings = [{f"model.a_long_key_{key}": f"value_{n}" for key in range(7 - n)} for n in range(4)]
    trials = [
        Trial(settings=own, metrics={ERROR: 3.0, f"{ERROR}_std": 9.0, "smoothed": 1.0}) for own in settings
    ]
    yield validation_block(trials, [Member(settings=settings[0], weight=1)], ERROR)
    features = [
        Importance(name=f"lh_G_and_S_cingul-Mid-Post_thickness_{n}", shift=n, standard_error=1)
        for n in range(5)
    ]
    yield importance_block(features, "predicted age at the time of the scan")
    ages = list(range(24))
    yield scatter_block(Scatter(target=ages, prediction=ages, site=[f"University {n}" for n in ages]), "age")
    sizes = (23, 24, 25, 100, 300, 1000, 2000, 5000, 10_000, 40_000, 60_000)
    yield from learning_curve(
        [row(settings={"split.train_size": n}, runs=[run(train_count=n)]) for n in sizes], ERROR
    )


def saved_blocks():
    return blocks_of(read_results(next(FORMAT_1.glob("cohort-*"))), False)


@pytest.mark.parametrize("blocks", [crowded_blocks, saved_blocks])
def test_text_has_room_on_a_laptop_and_on_a_phone(blocks):
    with report_style():
        figures = [block.figure for block in blocks() if block.figure and phone.needs_narrowing(block.figure)]
        assert len(figures) >= 4
        for figure in figures:
            assert faults(figure) == []
            phone.narrow(figure)
            assert faults(figure) == []
            # In the 366 pixels that a phone leaves, no text is smaller than 10 of them.
            assert (
                min(text.get_fontsize() for text in drawn_texts(figure)) / 72 / figure.get_figwidth()
                > 10 / 366
            )


def test_a_setting_stays_beside_its_value():
    assert (
        wrapped("deskew true, sigma_phi 0.5, size [64, 64]", 23)
        == "deskew true,\nsigma_phi 0.5,\nsize [64, 64]"
    )


def test_long_names_under_the_mistakes_keep_the_part_that_differs():
    picture = read_results(next(FORMAT_1.glob("stripes-*"))).details[0].mistakes[0].png
    ids = [f"patients/2024-01-17_sub-{number}_ses-01_T1w.nii.gz" for number in ("035", "112")]
    with report_style():
        block = mistakes_block([Mistake(id=name, target="a", prediction="b", png=picture) for name in ids])
    assert [text.get_text() for text in block.figure.texts[2::3]] == ["…035…", "…112…"]
    assert [shown.lines[2] for shown in block.pictures] == ids


def test_a_run_with_no_settings_has_a_name_and_a_size(tmp_path):
    for number, (count, split) in enumerate([(12, {"train_per_class": 2}), (83, {"train_per_class": None})]):
        (folder := tmp_path / "results" / f"parts-{number:010}").mkdir(parents=True)
        one = row(runs=[run(train_count=count)], beats_chance={ERROR: count < 50})
        write_results(folder, results(one), {"split": split})
    scat("report", tmp_path / "results", "-o", tmp_path / "out")
    page = unescape((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "<h2>parts: the defaults</h2>" in page and "rows: the defaults." in page
    assert "<td>-</td><td>83</td>" in page and '<source media="(max-width' in page


@pytest.mark.parametrize(("counts", "is_said"), [((4, 8), False), ((23, 24), True)])
def test_a_curve_says_when_whole_subjects_gave_more_than_its_axis(counts, is_said):
    scores = {
        "tested": 9,
        "sensitivity_percent": 50,
        "specificity_percent": 50,
        "precision_percent": 50,
        "auc": 0.5,
    }
    classes = [ClassScores(name=name, **scores) for name in "ab"]
    rows = [
        row(settings={"split.train_per_class": asked}, runs=[run(train_count=count)], classes=classes)
        for asked, count in zip((2, 4), counts, strict=True)
    ]
    (block,) = learning_curve(rows, ERROR)
    assert ("trained on 23, 24 samples" in block.caption) == is_said
    assert block.figure.axes[0].get_ylabel() in block.caption


def test_every_term_of_the_results_is_explained():
    block = results_block(
        [row(metrics=METRICS | dict.fromkeys(HEADINGS, 0.5), intervals={ERROR: [0, 1]})], ERROR
    )
    notes = " ".join(block.table_notes).lower()
    terms = {*HEADINGS.values(), "chance", "95% interval", "dash"} - {"error %", "correlation"}
    assert [term for term in terms if term.lower().removesuffix(" %") not in notes] == []
