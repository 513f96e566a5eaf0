"""Says in a sentence whether a model does better than always guessing."""

from scatcli.experiment.results.metrics import ranks_above_chance, shortfall
from scatcli.experiment.results.names import HEADINGS, formatted, row_label
from scatcli.experiment.results.schema import Row, Validation

_ERROR, _BALANCED, _AUC = "error_percent", "balanced_accuracy_percent", "auc"
_FAR_AHEAD = 1 / 3  # of the errors of guessing
_MOST_NAMED = 5  # rows of a sweep


def chance_note(metric: str) -> str:
    answer = "the median" if metric == "mae" else "the commonest class"
    return f"Chance is the score of always answering {answer}."


def row_verdict(row: Row) -> str:
    """Empty for format 1, which did not measure chance."""
    if not row.beats_chance:
        return ""
    finding, missed = _finding(row), [metric for metric, beats in row.beats_chance.items() if not beats]
    if not missed:
        return f"{finding}."
    figures = "; ".join(
        _against_chance(metric, row.metrics.get(metric), row.metrics.get(f"chance_{metric}"))
        for metric in row.beats_chance
    )
    if _lacks_samples(row):
        meaning = "Add samples, or test each of them with split.by=folds."
    elif _AUC in missed:
        meaning = "Any lead in AUC is within the noise of these test samples."
    elif {_ERROR, _BALANCED} <= set(missed) and ranks_above_chance(row.intervals):
        meaning = "By its AUC it ranks the samples better than chance, so more samples may show a lead."
    elif len(missed) == len(row.beats_chance):
        meaning = "Any lead is within the noise of these test samples."
        if any(scores.precision_percent is None for scores in row.classes):
            meaning = "Some classes are never predicted. If they are rare, set model.class_weight=balanced."
    elif _ERROR in missed:
        tested = [scores.tested for scores in row.classes]
        meaning = "Any lead in plain error is within the noise of these test samples."
        if tested and 2 * min(tested) < max(tested):
            meaning = "That is usual where a class is rare: finding it costs false alarms."
    else:
        meaning = "The model is right mainly about the common classes."
    return f"{finding} ({figures}). {meaning}"


def sweep_verdicts(rows: list[Row]) -> list[str]:
    """One sentence for each kind of shortfall, with the rows that have it."""
    if len(rows) == 1:
        return list(filter(None, [row_verdict(rows[0])]))
    if all(row.beats_chance and all(row.beats_chance.values()) for row in rows):
        return ["Every row is clearly better than guessing."]
    labels: dict[str, list[str]] = {}
    for row in rows:
        if not all(row.beats_chance.values()):
            labels.setdefault(_finding(row), []).append(row_label(row.settings))
    return [f"{finding} in {_which(named, len(rows))}." for finding, named in labels.items()]


def validation_verdict(validation: Validation) -> str:
    if validation.score is None:
        return "Too few samples could be held out to score it."
    figures = _against_chance(validation.metric, validation.score, validation.chance)
    text = f"On folds of the training part: {figures}."
    if not validation.beats_chance:
        text += " The model's answers are no better than guessing, within the noise."
    return (
        f"{text} These folds made the choice, so they flatter it: `scat evaluate` tests it on other samples."
    )


def _finding(row: Row) -> str:
    beaten = [metric for metric, beats in row.beats_chance.items() if beats]
    if len(beaten) == len(row.beats_chance):
        return "The model is clearly better than guessing"
    if _lacks_samples(row):
        return "The model seems far better than guessing, but too few samples were tested to be sure"
    if not beaten:
        return "The model is no better than guessing"
    if row.beats_chance.get(_AUC) is False:
        return "By AUC, the model is no better than guessing"
    if beaten == [_AUC]:
        return "AUC beats chance, but neither plain error nor balanced accuracy clearly does"
    if _BALANCED in beaten:
        return "Balanced accuracy beats chance, but plain error does not clearly do so"
    return "Plain error beats chance, but balanced accuracy does not clearly do so"


def _lacks_samples(row: Row) -> bool:
    """Whether each score that fails the test still goes most of the way from chance to perfect."""
    for metric in (metric for metric, beats in row.beats_chance.items() if not beats):
        score, guessed = row.metrics.get(metric), row.metrics.get(f"chance_{metric}")
        if (
            score is None
            or guessed is None
            or shortfall(metric, score) >= _FAR_AHEAD * shortfall(metric, guessed)
        ):
            return False
    return True


def _against_chance(metric: str, value: float | None, chance: float | None) -> str:
    name = HEADINGS.get(metric, metric)
    unit = "%" if name.endswith(" %") else ""
    score, guessed = (formatted(metric, number) + unit for number in (value, chance))
    return f"{name.removesuffix(' %')} {score} against {guessed} by chance"


def _which(labels: list[str], total: int) -> str:
    if len(labels) == total:
        return "every row"
    more = f"; and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
    return f"{len(labels)} of {total} rows: {'; '.join(labels[:_MOST_NAMED])}{more}"
