"""Several results folders in one report: titles that tell them apart, and their scores side by side."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scatcli.config.choices import flattened
from scatcli.config.yaml_text import parse
from scatcli.errors import InputError
from scatcli.experiment.results.names import name_of, without_shared
from scatcli.experiment.results.schema import EvaluationResults, Row
from scatcli.report.block import Block
from scatcli.report.contents import results_block
from scatcli.report.curve import SIZE_KEYS, learning_curve
from scatcli.report.folders import Folder
from scatcli.report.scores import train_count

# These sections are too long for a label, or do not change a score.
_UNNAMED_SECTIONS = ("title", "search", "sweep", "published", "cluster")
_MOST_NAMED = 3  # settings in a label; with more differences, the folder's name is clearer


def distinct_titles(folders: list[Folder]) -> list[str]:
    """Folders that share a title get what differs between them added to it."""
    titles = {folder.name: folder.results.title for folder in folders}
    for title, uses in Counter(titles.values()).items():
        if uses > 1:
            namesakes = [folder for folder in folders if folder.results.title == title]
            for folder, own in zip(namesakes, _differences(namesakes), strict=True):
                titles[folder.name] = f"{title}: {name_of(own)}"
    return list(titles.values())


def combined_sections(folders: list[Folder]) -> Iterator[tuple[str, str, list[Block]]]:
    """A name, a title and blocks for each data set that several folders score by the same metric."""
    groups: dict[tuple[str, str], list[tuple[Folder, EvaluationResults]]] = {}
    for folder in folders:
        if isinstance(results := folder.results, EvaluationResults):
            groups.setdefault((results.data.fingerprint, results.metric), []).append((folder, results))
    shared = [(metric, group) for (_, metric), group in groups.items() if len(group) > 1]
    for number, (metric, group) in enumerate(shared, 1):
        rows: list[Row] = []
        for (_, results), own in zip(group, _differences([folder for folder, _ in group]), strict=True):
            rows += [row.model_copy(update={"settings": own | row.settings}) for row in results.rows]
        rows.sort(key=train_count)
        titles = dict.fromkeys(results.title for _, results in group)
        blocks = [_overview(rows, metric), *learning_curve(rows, metric, is_one_sweep=False)]
        yield f"together-{number}", f"Side by side: {', '.join(titles)}", blocks


def _overview(rows: list[Row], metric: str) -> Block:
    """A default leaves the training size unset, so the table gives every row's count."""
    block = results_block(rows, metric)
    counts = [f"{train_count(row):,}" for row in rows]
    table = block.table.with_column("trained on", counts, before="runs")
    notes = ["“Trained on” is the mean number of training samples.", *block.table_notes]
    return replace(block, name="overview", text=table, table_notes=notes)


def _differences(folders: list[Folder]) -> list[dict[str, Any]]:
    """For each folder, the few settings that set it apart, or else its name and its training size."""
    differences = without_shared([_settings(folder) for folder in folders])
    keys = {key for own in differences for key in own}
    if len(keys - set(SIZE_KEYS)) > _MOST_NAMED or len(set(map(repr, differences))) < len(folders):
        differences = [
            {"folder": folder.name} | {key: own[key] for key in SIZE_KEYS if key in own}
            for folder, own in zip(folders, differences, strict=True)
        ]
    return differences


def _settings(folder: Folder) -> dict[str, Any]:
    """By dotted key. A report does not need the config, so an unreadable one has no settings."""
    tree = None
    with suppress(InputError):
        tree = parse(folder.config, folder.name)
    if not isinstance(tree, dict):
        return {}
    settings = flattened({name: content for name, content in tree.items() if name not in _UNNAMED_SECTIONS})
    return {key: value for key, value in settings.items() if value is not None}
