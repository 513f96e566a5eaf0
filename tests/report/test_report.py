import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from scatcli.experiment.results.schema import Row, Run
from scatcli.report.curve import learning_curve
from scatcli.report.tables import TextTable
from tests.commands import refusal, scat, scat_json, sets
from tests.report.synthetic import cohort, stripes

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "results-v1"
AWKWARD = ("<script>alert(1)</script>", "=1+1", r"$\frac{ a|b $", "_日本")


def copied(name, parent):
    (source,) = FORMAT_1.glob(f"{name}-*")
    return Path(shutil.copytree(source, parent / source.name))


def rewrite(folder, change):
    results = json.loads((folder / "results.json").read_text())
    change(results)
    (folder / "results.json").write_text(json.dumps(results))


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def stems(paths):
    return {Path(path).stem for path in paths}


def test_format_1_gives_every_figure_and_table_in_one_page():
    written = scat_json("report", FORMAT_1)
    output = Path(os.environ["SCAT_RESULTS"]) / "report"
    expected = {
        "stripes": ["learning-curve", "validation", "confusion", "class-errors", "mistakes"],
        "cohort": ["comparison", "validation", "sites", "predictions", "spectrum-diffusion"],
        "pruning-cohort": ["error", "features", "time"],
    }
    assert stems(written["figures"]) == {f"{name}-{part}" for name in expected for part in expected[name]}
    for figure in written["figures"]:
        with Image.open(figure) as image:
            assert image.convert("L").getextrema()[0] < 100

    page = (output / "report.html").read_text("utf-8")
    # The page shows the mistakes one by one, in place of their figure.
    mistakes = read_csv(output / "tables" / "stripes-mistakes.csv")
    assert page.count('src="data:image/png') == len(written["figures"]) - 1 + len(mistakes)
    assert all(f"<div>{mistake['id']}</div>" in page for mistake in mistakes)
    assert not re.search(r'(src|href)="(?!data:|#)|url\(|<script', page)

    saved = json.loads(next(FORMAT_1.glob("stripes-*/results.json")).read_text())["rows"]
    table = read_csv(output / "tables" / "stripes-results.csv")
    assert [float(line["error_percent"]) for line in table] == pytest.approx(
        [row["metrics"]["error_percent"] for row in saved]
    )
    curve = read_csv(output / "tables" / "stripes-learning-curve.csv")
    assert [line["error %"] for line in curve if line["series"] == "elsewhere (published)"] == ["40", "20"]
    trials = read_csv(output / "tables" / "stripes-validation.csv")
    assert [line["chosen"] for line in trials].count("true") == 1


def test_users_text_stays_text(tmp_path):
    settings = {"title": AWKWARD[0], "split.repeats": 2, "search": {"transform.J": [1]}}
    folder = Path(scat_json("evaluate", stripes(tmp_path, AWKWARD, noise=4), *sets(settings))["folder"])
    assert scat("report", folder).stdout.strip() == str(folder / "report.html")
    page = (folder / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page
    classes = {line["class"] for line in read_csv(folder / "tables" / "stripes-class-errors.csv")}
    assert classes == {AWKWARD[0], "'=1+1", *AWKWARD[2:]}
    assert (folder / "figures" / "stripes-mistakes.png").exists()


def test_markdown_cells_hold_no_markup():
    line = TextTable(["id"], [["<b>a|b\n*c* [d](e) _f_ g_h $i$"]]).markdown().splitlines()[2]
    assert line == r"| &lt;b&gt;a\|b \*c\* \[d\](e) \_f\_ g_h \$i\$ |"


@pytest.mark.parametrize(
    ("best", "interval", "phrases"),
    [
        (0, [0.1, 0.9], ["A baseline wins: raw", "beyond the noise", "best (a baseline)"]),
        (1, [-0.1, 1.1], ["Scattering leads", "The best baseline, raw", "within the noise"]),
    ],
)
def test_the_comparison_says_who_wins(tmp_path, best, interval, phrases):
    folder = copied("cohort", tmp_path)
    comparison = {"row": 1 - best, "best": best, "difference": 0.5, "interval": interval}
    rewrite(folder, lambda results: results.update(comparisons=[comparison], details=[{}, {}]))
    scat("report", folder)
    page = (folder / "report.html").read_text("utf-8")
    assert [phrase for phrase in phrases if phrase not in page] == []


def test_a_search_over_model_kinds_and_every_row_of_a_sweep(tmp_path):
    settings = {"search": {"model.kind": ["ridge", "svm"]}, "sweep": {"transform.order": [0, 1]}}
    folder = scat_json("evaluate", cohort(tmp_path), *sets(settings))["folder"]
    figures = stems(scat_json("report", folder, "--all-rows")["figures"])
    assert len([name for name in figures if name.startswith("cohort-validation")]) == 2


def test_many_classes(tmp_path):
    folder, count = copied("stripes", tmp_path), 61
    counts = [[45 * (true == other) + (other == 0) for other in range(count)] for true in range(count)]
    details = {"confusion": {"classes": [f"sample{n:02}" for n in range(count)], "counts": counts}}
    rewrite(folder, lambda results: results.update(details=[details] * 2))
    scat("report", folder)
    table = read_csv(folder / "tables" / "stripes-class-errors.csv")
    assert [float(line["sensitivity_percent"]) for line in table] == pytest.approx([100] + [4500 / 46] * 60)


def test_two_runs_of_one_config_keep_their_hashes(tmp_path):
    first = copied("pruning-cohort", tmp_path / "results")
    rewrite(first, lambda results: results.update(charts=[]))
    second = Path(shutil.copytree(first, first.with_name("pruning-cohort-0123456789")))
    tables = scat_json("report", tmp_path / "results", first, "-o", tmp_path / "out")["tables"]
    assert stems(tables) == {f"{folder.name}-measurements" for folder in (first, second)}


def test_a_report_replaces_only_a_report(tmp_path):
    folder, output = copied("pruning-cohort", tmp_path), tmp_path / "out"
    for title in ("First", "Second"):
        rewrite(folder, lambda results, title=title: results.update(title=title, charts=[]))
        scat("report", folder, "-o", output)
        assert title in (output / "report.html").read_text("utf-8")
    (output / "report.html").write_text("my own page")
    assert "report.html exists" in refusal("report", folder, "-o", output)
    assert (output / "report.html").read_text() == "my own page"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda results: results.update(format_version=99), "upgrade scatcli"),
        (lambda results: results.pop("format_version"), "not written by scat"),
        (lambda results: results.pop("rows"), "damaged (rows"),
        (lambda results: results["rows"][0]["metrics"].update(error_percent="3"), "rows.0.metrics"),
        (lambda results: results["details"].pop(), "differ in number"),
        (lambda results: results["details"][1]["confusion"]["counts"].pop(), "not square"),
        (lambda results: results["details"][0]["mistakes"][0].update(png="AAAA"), "not a PNG"),
    ],
)
def test_damaged_results_are_named(tmp_path, change, message):
    folder = copied("stripes", tmp_path)
    rewrite(folder, change)
    assert message in refusal("report", folder)
    assert not (folder / "report.html").exists()


def test_wrong_paths_are_named(tmp_path):
    assert "does not exist" in refusal("report", tmp_path / "absent")
    assert "no results.json" in refusal("report", tmp_path)
    (tmp_path / "results.json").write_text('{"format_version": 1, "ro')
    assert "is a file" in refusal("report", tmp_path / "results.json")
    assert "not valid JSON" in refusal("report", tmp_path)


def test_tables_import_nothing_heavy():
    code = "import sys, scatcli.report.tables; print({'matplotlib', 'pandas'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_key_that_follows_the_training_size_does_not_break_the_curve():
    rows = [
        Row(
            settings={"split.train_size": size, "augment.max_rows": 9 * size},
            metrics={"mae": 1e4 / size},
            runs=[Run(seed=0, chosen={}, metrics={}, train_count=size, test_count=9)],
            published=[],
        )
        for size in (300, 40_000, 60_000)
    ]
    (block,) = learning_curve(rows, "mae")
    assert [text.get_text() for text in block.figure.legends[0].texts] == ["scat"]
    assert [text.get_text() for text in block.figure.axes[0].get_xticklabels()] == ["300", "40k", "60k"]
