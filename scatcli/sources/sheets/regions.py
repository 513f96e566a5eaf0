"""Which column names are cortical regions, and one spelling for each."""

import re

DESIKAN = frozenset(
    re.split(
        r"\s+",
        """bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal frontalpole fusiform
        inferiorparietal inferiortemporal insula isthmuscingulate lateraloccipital lateralorbitofrontal
        lingual medialorbitofrontal middletemporal paracentral parahippocampal parsopercularis parsorbitalis
        parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus
        rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
        supramarginal temporalpole transversetemporal""",
    )
)

_MEASURES = "thickness|thicknessstd|area|volume|meancurv|gauscurv|foldind|curvind"
_FREESURFER = re.compile(rf"[lr]h_.+_({_MEASURES})", re.IGNORECASE)
_FREESURFER_ID = re.compile(rf"[lr]h\..+\.({_MEASURES})|Measure:\w+", re.IGNORECASE)
_THICKNESS = re.compile(r"[lr]h_.+_thickness|ST\d+TA", re.IGNORECASE)
# Whole-hemisphere summaries, and the four ADNI columns that lie outside the 68 regions.
_NOT_A_REGION = re.compile(r"[lr]h_(MeanThickness|WhiteSurfArea)(_.+)?|ST(22|64|81|123)TA", re.IGNORECASE)


def unified_spelling(column: str) -> str:
    """FreeSurfer 6 writes Destrieux's `G_and_S_` as `G&S_`, and people type spaces for underscores."""
    if column.lower().startswith(("lh_", "rh_", "lh ", "rh ")):
        return column.replace("&", "_and_").replace(" ", "_")
    return column


def is_bare_region(column: str) -> bool:
    """A Desikan region with no measure in its name, such as PPMI's `lh_cuneus`."""
    hemisphere, _, region = column.lower().partition("_")
    return hemisphere in ("lh", "rh") and region in DESIKAN


def is_thickness(column: str) -> bool:
    return bool(_THICKNESS.fullmatch(column))


def is_summary(column: str) -> bool:
    """Named like a region, but not one."""
    return bool(_NOT_A_REGION.fullmatch(column))


def is_region(column: str) -> bool:
    return (is_thickness(column) or bool(_FREESURFER.fullmatch(column))) and not is_summary(column)


def is_freesurfer_id(column: str) -> bool:
    """The first header of `aparcstats2table` or `asegstats2table`, such as `lh.aparc.thickness`."""
    return bool(_FREESURFER_ID.fullmatch(column))
