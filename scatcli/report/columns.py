"""Says what a table's columns mean, for a reader who has not opened the manual."""

from scatcli.report.tables import TextTable

INTERVAL = "95% interval"
BEHIND = "behind the best (95% interval)"

_MEANINGS = {
    "balanced accuracy %": "Balanced accuracy is the mean over classes of the share that was found.",
    "AUC": "AUC is the area under the ROC curve: 1 is a perfect ranking, and 0.5 is guessing.",
    "MAE": "MAE is the mean absolute error, in the target's units.",
    "RMSE": "RMSE is the root of the mean squared error.",
    "R²": "R² is the share of the target's variance that is explained; below 0, its mean would do better.",
    "mean dimension": "The mean dimension is the number of directions that the winning class's model used.",
    INTERVAL: "The 95% interval says how far the score would move if other samples or subjects were tested.",
    BEHIND: "Each row is compared with the best of those that share its splits.",
    "chosen": "The choice is a typical run's. A stack is a weighted mean of so many models.",
}


def column_notes(table: TextTable) -> list[str]:
    """A sentence for each term that heads a column or a line."""
    labels = {*table.header, *(line[0] for line in table.rows)}
    return [meaning for label, meaning in _MEANINGS.items() if label in labels]
