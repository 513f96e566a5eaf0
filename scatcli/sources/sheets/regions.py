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
_OTHER_SPELLING = re.compile(
    r"(?:ctx[-_.])?(?P<side>[lr])(?:h|eft|ight)?[-_. ](?P<region>[a-z]+)[-_. ](?P<measure>[a-z]+)",
    re.IGNORECASE,
)
_MEASURE_SPELLINGS = {"thickavg": "thickness", "thick": "thickness", "surfavg": "area", "vol": "volume"}
_DESTRIEUX = re.compile(r"(G|S|G_and_S|G&S|Lat_Fis|Pole)[-_].+")
_SUBCORTICAL = re.compile(
    r"(Left|Right)[-_.](Thalamus|Caudate|Putamen|Pallidum|Hippocampus|Amygdala|Accumbens|VentralDC)([-_.]\w+)?"
)


def unified_spelling(column: str) -> str:
    """FreeSurfer's name for a region that ENIGMA, FreeSurfer 6 or a person spells another way."""
    other = None if _FREESURFER.fullmatch(column) else _OTHER_SPELLING.fullmatch(column)
    if other and other["region"].lower() in DESIKAN:
        measure = _MEASURE_SPELLINGS.get(other["measure"].lower(), other["measure"])
        if re.fullmatch(_MEASURES, measure, re.IGNORECASE):
            return f"{other['side']}h_{other['region']}_{measure}".lower()
    if column.lower().startswith(("lh_", "rh_", "lh ", "rh ")):
        return column.replace("&", "_and_").replace(" ", "_")
    return column


def is_bare_region(column: str) -> bool:
    """A Desikan region with no measure in its name, such as PPMI's `lh_cuneus`."""
    hemisphere, _, region = column.lower().partition("_")
    return hemisphere in ("lh", "rh") and region in DESIKAN


def is_thickness(column: str) -> bool:
    return bool(_THICKNESS.fullmatch(column))


def is_parcel(name: str) -> bool:
    """A Desikan or Destrieux region, with no hemisphere and no measure in its name."""
    return name.lower() in DESIKAN or bool(_DESTRIEUX.fullmatch(name))


def is_subcortical(name: str) -> bool:
    return bool(_SUBCORTICAL.fullmatch(name))


def size_measure(column: str) -> str | None:
    """Which of thickness, area and volume a column holds for a structure that every brain has."""
    if is_thickness(column):
        return "thickness"
    if is_subcortical(column):
        return "volume"
    measure = match[1].lower() if (match := _FREESURFER.fullmatch(column)) else None
    return measure if measure in ("area", "volume") else None


def is_summary(column: str) -> bool:
    """Named like a region, but not one."""
    return bool(_NOT_A_REGION.fullmatch(column))


def is_region(column: str) -> bool:
    return (is_thickness(column) or bool(_FREESURFER.fullmatch(column))) and not is_summary(column)


def is_freesurfer_id(column: str) -> bool:
    """The first header of `aparcstats2table` or `asegstats2table`, such as `lh.aparc.thickness`."""
    return bool(_FREESURFER_ID.fullmatch(column)) and unified_spelling(column) == column
