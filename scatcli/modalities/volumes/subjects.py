"""The people that scans' names give away, so that each stays on one side of every split."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from scatcli.arrays import Array
from scatcli.sources.dataset import Dataset
from scatcli.sources.related import own_where_unknown

# How BIDS, ADNI and OASIS name a person.
_SUBJECT = re.compile(r"(?<![A-Za-z0-9])(sub-[A-Za-z]*\d[A-Za-z0-9]*|\d{3}_S_\d{4,5}|OAS\d_?\d{4})")


def with_named_subjects(dataset: Dataset, subjects_are_guessed: bool) -> Dataset:
    """Several scans of one person often lie side by side, or in a folder for each visit."""
    named = np.array([found[1] if (found := _SUBJECT.search(name)) else "" for name in dataset.ids.tolist()])
    subjects = own_where_unknown(named, dataset.ids)
    people = len(np.unique(subjects))
    if people == len(subjects) or _are_the_classes(subjects, dataset):
        return dataset
    if dataset.subjects is not None:
        keeps_people_whole = len(set(zip(subjects, dataset.subjects, strict=True))) == people
        if keeps_people_whole or not subjects_are_guessed:
            return dataset
    notes = [note for note in dataset.notes if "are read as subjects" not in note]
    note = f"Names such as {max(named.tolist())} are read as subjects, each kept on one side of every split."
    return replace(dataset, subjects=subjects, notes=[*notes, note])


def _are_the_classes(subjects: Array, dataset: Dataset) -> bool:
    """Whether the usual class is one person, who is then to be recognised and cannot be held out."""
    if dataset.task == "regression" or not dataset.labelled.any():
        return False
    pairs = set(zip(dataset.targets[dataset.labelled], subjects[dataset.labelled], strict=True))
    return bool(np.median(list(Counter(target for target, _ in pairs).values())) < 2)
