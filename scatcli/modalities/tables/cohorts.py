"""How the named cohorts are read. Paths are file names inside the cohort's folder."""

from scatcli.sources.dataset import DatasetSpec

COHORTS: dict[str, DatasetSpec] = {
    "ixi": DatasetSpec.model_validate(
        {"path": ["IXI_aparc_thickness.csv", "IXI_age_gender.csv"], "id": "participant_id", "target": "age"}
    ),
    "abide": DatasetSpec.model_validate(
        {
            "path": [
                "lh.aparc_table_thickness.tsv",
                "rh.aparc_table_thickness.tsv",
                "Phenotypic_V1_0b_preprocessed1.csv",
            ],
            "id": "FILE_ID",
            "target": "AGE_AT_SCAN",
            "group": "SITE_ID",
        }
    ),
    # Restricted: users bring their own download, whose layout supplies the ids, subjects and age.
    "adni": DatasetSpec.model_validate({"target": "age"}),
    "ppmi": DatasetSpec.model_validate({"target": "age"}),
}

# These are read, and fetched, only where `dataset.measures` asks for them.
_FURTHER_TABLES = {
    "abide": {
        "area": ["lh.aparc_table_area.tsv", "rh.aparc_table_area.tsv"],
        "volume": ["lh.aparc_table_volume.tsv", "rh.aparc_table_volume.tsv"],
        "aseg": ["aseg_table.tsv"],
    }
}


def cohort_files(name: str, measures: list[str]) -> list[str]:
    further = _FURTHER_TABLES.get(name, {})
    return [
        *map(str, COHORTS[name].paths),
        *(file for key in further if key in measures for file in further[key]),
    ]


def with_cohort_defaults(spec: DatasetSpec) -> DatasetSpec:
    """A named cohort's keys, under those that `spec` sets."""
    defaults = COHORTS.get(spec.name or "")
    return (
        defaults.model_copy(update={key: value for key, value in spec if value is not None})
        if defaults
        else spec
    )
