"""What a command prints of its results."""

from scatcli.experiment.results.folder import Results
from scatcli.experiment.results.schema import StudyResults
from scatcli.report.tables import measured_table, results_table


def results_text(results: Results) -> str:
    if isinstance(results, StudyResults):
        return measured_table(results.measurements).plain()
    return results_table(results.model_dump(mode="json")).plain()
