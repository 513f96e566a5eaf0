"""The figures of a study: gaps by group, and which features matter."""

import numpy as np

from scatcli.experiment.results.schema import Contrast, Importance
from scatcli.report.block import Block
from scatcli.report.certainty import contrast_note, contrast_table
from scatcli.report.drawing import BLUE, GREY, LIGHT_BLUE, RED, legend_above, list_axes

_MOST_FEATURES = 25
_MOST_POINTS = 2000  # of one group


def contrast_block(contrast: Contrast, target: str) -> Block:
    groups = contrast.groups
    figure, (axes,) = list_axes([f"{contrast.by} {group.name} (n = {group.subjects:,})" for group in groups])
    figure.set_figheight(1.3 + 0.8 * len(groups))
    random = np.random.default_rng(0)
    for place, group in enumerate(groups):
        shown = random.permutation(group.gaps)[:_MOST_POINTS]
        axes.scatter(shown, place + random.uniform(-0.25, 0.25, len(shown)), 9, BLUE, alpha=0.4, linewidths=0)
    places = np.arange(len(groups))
    means = [np.mean(group.gaps) for group in groups]
    axes.vlines(means, places - 0.36, places + 0.36, RED, linewidth=2.5, label="mean, before adjustment")
    axes.axvline(0, color=GREY, linestyle="--", linewidth=1)
    kind = "corrected gap" if contrast.of == "gap_corrected" else "gap"
    axes.set(xlabel=f"{kind}: predicted less true {target}")
    legend_above(figure)
    records = [
        {"group": entry.group, "reference": contrast.reference, "difference": entry.difference}
        | {"low": entry.interval[0], "high": entry.interval[1]}
        | {"effect_size": entry.effect_size, "p_value": entry.p_value}
        for entry in contrast.differences
    ]
    caption = (
        "Each point is a sample, predicted by models that never saw it. Its gap is its prediction less its "
        "true value."
    )
    if contrast.of == "gap_corrected":
        caption += (
            " Regression pulls predictions towards the mean, and the corrected gap has that trend removed."
        )
    if not records:
        return Block("contrast", "Gaps by group", f"{caption} {contrast_note(contrast)}", figure)
    table, notes = contrast_table(contrast), [contrast_note(contrast)]
    return Block(
        "contrast", "Gaps by group", caption, figure, records, table, table_notes=notes, table_is_open=True
    )


def importance_block(features: list[Importance], what_moves: str) -> Block:
    leading = features[:_MOST_FEATURES]
    figure, (axes,) = list_axes([feature.name for feature in leading])
    errors = [feature.standard_error or 0 for feature in leading]
    shifts = [feature.shift for feature in leading]
    axes.barh(
        range(len(leading)), shifts, 0.65, color=LIGHT_BLUE, xerr=errors if any(errors) else None, ecolor=GREY
    )
    axes.set(xlabel=f"mean shift in {what_moves}", xlim=(0, None))
    caption = (
        "How far a held-out prediction moves when one feature takes another held-out sample's value. "
        "A region's measures are swapped together, and correlated features share their part. "
        "This is what the model leans on, and not a cause."
    )
    if any(errors):
        caption += " A line is one standard error over runs."
    if len(leading) < len(features):
        caption += f" The figure has the first {len(leading)} of {len(features):,}."
    return Block("importance", "Which features matter", caption, figure, [f.model_dump() for f in features])
