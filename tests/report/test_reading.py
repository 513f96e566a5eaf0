"""What a reader is told: chance, sites, classes and weights, in the terminal and on the page."""

from html import unescape
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from sklearn.metrics import precision_score, recall_score

from scatcli.experiment.results.folder import read_results, versions, write_results
from scatcli.experiment.results.names import describe, without_shared
from scatcli.experiment.results.schema import (
    ClassScores,
    Confusion,
    DataSummary,
    Details,
    EvaluationResults,
    Member,
    Row,
    Run,
)
from scatcli.report.classes import confusion_block
from scatcli.report.contents import blocks_of
from scatcli.report.curve import learning_curve
from scatcli.report.drawing import report_style
from scatcli.report.mistakes import mistakes_block
from scatcli.report.terminal import results_text
from tests.commands import scat, scat_json, sets
from tests.report.test_report import FORMAT_1, copied, read_csv, rewrite, stems

ERROR, BALANCED = "error_percent", "balanced_accuracy_percent"
METRICS = {ERROR: 12.0, BALANCED: 80.0, "auc": 0.9}
METRICS |= {f"chance_{ERROR}": 5.0, f"chance_{BALANCED}": 50.0, "chance_auc": 0.5}


def run(**fields):
    return Run(**{"seed": 0, "chosen": {}, "metrics": METRICS, "train_count": 30, "test_count": 90} | fields)


def row(**fields):
    return Row(**{"settings": {}, "metrics": METRICS, "runs": [run()], "published": []} | fields)


def results(*rows, metric=ERROR):
    return EvaluationResults(
        title="parts",
        data=DataSummary(samples=120, fingerprint="f", notes=[]),
        versions=versions(),
        metric=metric,
        rows=list(rows),
        comparisons=[],
        details=[Details() for _ in rows],
    )


def one_line(text):
    return " ".join(text.split())


def table_config(folder, shift):
    """One row in ten is ill, and differs by `shift`. Site D has no ill row."""
    random = np.random.default_rng(0)
    sites = np.resize(list("ABCD"), 400)
    is_ill = (random.random(400) < 0.13) & (sites != "D")
    values = random.normal(shift * is_ill[:, None], 1, (400, 3))
    lines = [
        f"s{n},{'ill' if is_ill[n] else 'well'},{sites[n]},{','.join(map(str, values[n]))}\n"
        for n in range(400)
    ]
    (folder / "rare.csv").write_text("id,state,site,a,b,c\n" + "".join(lines))
    (folder / "rare.yaml").write_text(
        "dataset: {path: rare.csv, id: id, target: state, group: site}\nsplit: {by: group, repeats: 1}\n"
        "transform: {kind: none}\nmodel: {kind: ridge, class_weight: balanced}\nsearch: {}\nmetric: auc\n"
    )
    return folder / "rare.yaml"


@pytest.mark.parametrize(
    ("error", "balanced", "sentence"),
    [
        (True, True, "is clearly better than guessing"),
        (False, False, "is no better than guessing"),
        (False, True, "Balanced accuracy beats chance, but plain error does not"),
        (True, False, "Plain error beats chance, but balanced accuracy does not"),
    ],
)
def test_the_terminal_and_the_report_give_one_verdict(error, balanced, sentence):
    alone = row(beats_chance={ERROR: error, BALANCED: balanced})
    assert sentence in one_line(results_text(results(alone)))
    assert sentence in next(blocks_of(results(alone), False)).verdicts[0]
    assert "error % 12.00 5.00 balanced accuracy % 80.00 50.00 AUC 0.900 0.500" in one_line(
        results_text(results(alone))
    )


@pytest.mark.parametrize(
    ("labels", "area", "sentence"),
    [
        (True, False, "By AUC, the model is no better than guessing"),
        (False, True, "AUC beats chance, but neither plain error nor balanced accuracy clearly does"),
        (False, None, "By its AUC it ranks the samples better than chance"),
    ],
)
def test_the_verdict_heeds_the_auc(labels, area, sentence):
    beats = {ERROR: labels, BALANCED: labels} | ({} if area is None else {"auc": area})
    interval = [0.45, 0.9] if area is False else [0.55, 0.8]
    alone = row(beats_chance=beats, metrics=METRICS | {"auc": 0.7}, intervals={"auc": interval})
    assert sentence in one_line(results_text(results(alone)))


@pytest.mark.parametrize(("shift", "beats"), [(0, False), (2, True)])
def test_a_search_for_auc_is_judged_by_it(tmp_path, shift, beats):
    config = table_config(tmp_path, shift)
    assert scat_json("evaluate", config)["rows"][0]["beats_chance"]["auc"] is beats
    assert ("no better than guessing" in one_line(scat("evaluate", config).stdout)) != beats


def test_a_sweep_names_the_rows_that_only_guess():
    rows = [row(settings={"transform.J": J}, beats_chance={ERROR: J > 1, BALANCED: J > 1}) for J in (1, 2, 3)]
    header, *lines = results_text(results(*rows)).splitlines()
    assert "chance" in header and len(lines) == 5
    assert lines[-1] == "The model is no better than guessing in 1 of 3 rows: J 1."


def test_a_rare_class_by_held_out_site(tmp_path):
    config = table_config(tmp_path, 0.8)
    text, summary = scat("evaluate", config).stdout, scat_json("evaluate", config)
    assert "Balanced accuracy beats chance, but plain error does not" in one_line(text)
    assert max(map(len, text.splitlines())) <= 100
    cells = {line.split()[0]: line.split() for line in text.splitlines() if "  " in line}
    (saved,) = summary["rows"]
    for site in saved["runs"]:
        area = site["metrics"]["auc"]
        assert cells[site["group"]][-2] == ("-" if site["group"] == "D" else f"{area:.3f}")
    assert cells["all,"][-2] == f"{saved['metrics']['auc']:.3f}"

    predictions = read_csv(Path(summary["folder"]) / "predictions.csv")
    truth, answers = ([line[name] == "ill" for line in predictions] for name in ("target", "prediction"))
    shares = recall_score(truth, answers), recall_score(truth, answers, pos_label=False)
    assert cells["ill"][2:5] == [f"{100 * share:.2f}" for share in (*shares, precision_score(truth, answers))]
    figures = stems(scat_json("report", summary["folder"])["figures"])
    assert {"rare-roc", "rare-sites", "rare-class-errors"} <= figures


@pytest.mark.parametrize(("shift", "beats"), [(0, False), (2, True)])
def test_cv_and_fit_give_chance_a_verdict_and_weights(tmp_path, shift, beats):
    search = {"average": "auto", "search": {"model.kind": ["ridge", "kernel_ridge"]}, "split.by": "random"}
    arguments = table_config(tmp_path, shift), *sets(search)
    validation, fitted = scat_json("cv", *arguments), scat_json("fit", *arguments)
    assert (validation["chance"], validation["beats_chance"]) == (0.5, beats)
    assert sum(member["weight"] for member in validation["members"]) == pytest.approx(1)
    del validation["candidates"], fitted["model"]
    assert fitted == validation
    assert ("no better than guessing" in one_line(scat("fit", *arguments).stdout)) != beats


def test_a_stack_shows_its_weights_and_only_what_differs():
    members = [
        Member(
            settings={"normalize": "log", "transform.J": J} | {f"model.key{n}": J for n in range(12)},
            weight=w,
        )
        for J, w in ((3, 0.7), (4, 0.3))
    ]
    stacked = results(row(runs=[run(chosen=members[0].settings, members=members)]))
    text = results_text(stacked)
    assert "0.70 J 3" in one_line(text) and "0.30 J 4" in one_line(text) and text.count("normalize") == 1
    assert max(map(len, text.splitlines())) <= 100
    (block,) = [block for block in blocks_of(stacked, False) if block.name == "stack"]
    assert [record["weight"] for record in block.records] == [0.7, 0.3] and "normalize log" in block.caption


def test_settings_keep_their_meaning_when_shortened():
    assert (
        describe({"split.seed": 1, "augment.seed": 2, "transform.J": 3})
        == "split.seed 1, augment.seed 2, J 3"
    )
    assert without_shared([{"a": None, "b": 1}, {"b": 1}]) == [{"a": None}, {}]


def test_the_featured_row_has_the_highest_auc():
    rows = [
        row(settings={"transform.J": J}, metrics=METRICS | {"auc": area}, runs=[run(group="A")])
        for J, area in enumerate([0.6, None, 0.9, 0.7])
    ]
    with report_style():
        assert list(blocks_of(results(*rows, metric="auc"), False))[-1].title.endswith("J 2")


def test_a_thousand_classes_stay_short():
    names = [f"class{number:03}" for number in range(1000)]
    figures = {"tested": 5, "specificity_percent": 99.0, "precision_percent": None, "auc": 0.9}
    classes = [
        ClassScores(name=name, sensitivity_percent=100 - n / 10, **figures) for n, name in enumerate(names)
    ]
    text = results_text(results(row(classes=classes)))
    assert len(text.splitlines()) < 30 and "class999" in text and "class000" not in text
    counts = 5 * np.eye(1000, dtype=int)
    counts[997, 998] = 3
    with report_style():
        block = confusion_block(Confusion(classes=names, counts=counts.tolist()))
    drawn = [label.get_text() for label in block.figure.axes[0].get_yticklabels()]
    assert len(drawn) == 40 and {"class997", "class998"} <= set(drawn)
    assert block.records[0] == {"true": "class997", "predicted": "class998", "count": 3}


def test_a_learning_curve_counts_what_its_caption_says():
    rows = [row(settings={"split.train_per_class": n}, runs=[run(train_count=6 * n)]) for n in (5, 10)]
    (block,) = learning_curve(rows, ERROR)
    axes = block.figure.axes[0]
    assert axes.get_xlabel() == "training samples per class" and axes.get_xlabel() in block.caption
    assert [
        (list(line.get_xdata()), list(line.get_ydata())) for line in axes.lines if line.get_ls() == ":"
    ] == [([5, 10], [5.0, 5.0])]


def test_runs_with_one_title_are_told_apart_and_share_a_curve(tmp_path):
    for size, error in ((5, 30.0), (10, 20.0)):
        one = results(row(metrics=METRICS | {ERROR: error}, runs=[run(train_count=6 * size)]))
        (folder := tmp_path / "results" / f"parts-{size:010}").mkdir(parents=True)
        write_results(folder, one, {"split": {"train_per_class": size, "repeats": 3}})
    scat("report", tmp_path / "results", "-o", tmp_path / "out")
    page = unescape((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "<h2>parts: train_per_class 5</h2>" in page and "<h2>parts: train_per_class 10</h2>" in page
    curve = read_csv(tmp_path / "out" / "tables" / "together-1-learning-curve.csv")
    assert [list(line.values())[:3] for line in curve[:2]] == [["scat", "5", "30"], ["scat", "10", "20"]]


@pytest.mark.parametrize("name", ["WM" * 30, "20240117_000123456789_0001.png", "i" * 200])
def test_names_under_the_mistakes_do_not_touch(name):
    mistake = read_results(next(FORMAT_1.glob("stripes-*"))).details[0].mistakes[0]
    with report_style():
        figure = mistakes_block([mistake.model_copy(update={"id": name, "target": name})] * 6).figure
        renderer = FigureCanvasAgg(figure).get_renderer()
    for line in range(3):
        boxes = [text.get_window_extent(renderer) for text in figure.texts[line::3]]
        assert all(left.x1 + 4 < right.x0 for left, right in pairwise(boxes))


def test_a_new_covariance_family_is_not_damage(tmp_path):
    def rename(saved):
        for details in saved["details"]:
            if details.get("spectrum"):
                details["spectrum"]["wavelet"] = "Mexican hat/2"

    folder = copied("cohort", tmp_path)
    rewrite(folder, rename)
    assert "cohort-spectrum-mexican-hat-2" in stems(scat_json("report", folder)["figures"])


def test_a_faultless_score_on_a_few_samples_is_not_called_guessing():
    alone = row(beats_chance={ERROR: False, BALANCED: True})
    alone.metrics |= {ERROR: 0.0, f"chance_{ERROR}": 66.7}
    assert "too few samples were tested to be sure" in one_line(results_text(results(alone)))
