"""Which of FreeSurfer's measures a column holds, and of which structure."""

import re
from collections.abc import Sequence

from scatcli.sources.sheets.regions import is_region, is_subcortical, is_thickness

_ADNI = re.compile(r"ST(?!(?:10|22|64|81|123)\D)\d+(CV|SA|SV|TS)", re.IGNORECASE)
_ADNI_MEASURES = {"CV": "volume", "SA": "area", "SV": "aseg", "TS": "thicknessstd"}
_ENIGMA_SUBCORTICAL = re.compile("[LR](LatVent|thal|caud|put|pal|hippo|amyg|accumb)")
# R writes `Left.Caudate` and `X3rd.Ventricle`, so the marks between words are left out.
_ASEG = re.compile(
    "(left|right)(lateralventricle|inflatvent|cerebellum(whitematter|cortex)|cerebral(whitematter|cortex)|"
    "thalamus(proper)?|caudate|putamen|pallidum|hippocampus|amygdala|accumbens(area)?|ventraldc|vessel|"
    "choroidplexus)|(left|right)?(non)?wmhypointensities|x?(3rd|4th|5th)ventricle|brainstem|csf|opticchiasm|"
    "cc(mid)?(posterior|central|anterior)|wm[lr]h[a-z]+|"
    "([lr]h)?(cortex|(cortical|cerebral)whitematter)vol|(subcort|total)grayvol|supratentorialvol[a-z]*|"
    "brainsegvol(notvent(surf)?)?|maskvol|(estimatedtotal)?intracranialvol|etiv|icv"
)
_QUALITY = re.compile("([lr]h)?(surfaceholes|holes|(mean|avg|total)?euler(number|no)?([lr]h)?)|.+toetiv")


def _letters(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def is_quality_count(column: str) -> bool:
    """It says how well a scan was processed, which follows motion and site rather than the brain."""
    return bool(_QUALITY.fullmatch(_letters(column)))


def cortical_measure(column: str) -> str | None:
    if is_region(column):
        return "thickness" if is_thickness(column) else column.rpartition("_")[2].lower()
    return None


def measures_of(header: Sequence[str]) -> dict[str, str]:
    """The measure of each FreeSurfer column in a table."""
    found = {column: measure for column in header if (measure := cortical_measure(column))}
    if "thickness" in found.values():
        found |= {c: _ADNI_MEASURES[code[1].upper()] for c in header if (code := _ADNI.fullmatch(c))}
    # A name such as CSF or eTIV counts only beside the structures, and a table of intensities does not count.
    has_structures = any(is_subcortical(column) or _ENIGMA_SUBCORTICAL.fullmatch(column) for column in header)
    if has_structures and all(
        c.lower() == "measure:volume" for c in header if c.lower().startswith("measure:")
    ):
        found |= {
            c: "aseg" for c in header if _ASEG.fullmatch(_letters(c)) or _ENIGMA_SUBCORTICAL.fullmatch(c)
        }
    return found


def structure_of(column: str) -> str:
    """`lh_cuneus` for its thickness, its area and its volume. Any other column stands for itself."""
    return column.rpartition("_")[0] if is_region(column) and "_" in column else column
