import click

from scatcli.cli import options
from scatcli.errors import InputError


@click.command("cv")
@options.config
@options.device
@options.common
def command(config: str, overrides: tuple[str, ...], device: str, as_json: bool) -> None:
    """Score every search candidate inside the training data."""
    from scatcli.experiment.evaluation import validation_scores
    from scatcli.experiment.metrics import MAIN_METRIC
    from scatcli.experiment.search import winners
    from scatcli.experiment.training import searched, training_parts
    from scatcli.report.tables import HEADINGS, describe, validation_table

    experiment = options.open_experiment(config, overrides, device)
    run, metric = experiment.first_run(), MAIN_METRIC[experiment.task]
    trials = searched(experiment, run, training_parts(experiment, run), always=True)
    candidates, (best,) = validation_scores(experiment, run, trials), winners(trials, 1)
    if not candidates:
        raise InputError("there are too few training samples to hold any out: each class needs two or more")
    chosen, table = best.settings(run.row), validation_table(candidates, metric).plain()
    text = f"Validation {HEADINGS[metric]}\n{table}\nChosen: {describe(chosen)}, at {best.error:.2f}"
    options.show(as_json, {"candidates": candidates, "chosen": chosen}, text)
