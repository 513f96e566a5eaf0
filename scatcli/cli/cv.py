import click

from scatcli.cli import options
from scatcli.errors import InputError


@click.command("cv")
@options.config
@options.device
@options.common
def command(config: str, overrides: tuple[str, ...], device: str, as_json: bool) -> None:
    """Score every search candidate inside the training data."""
    from scatcli.experiment.run.evaluate import select
    from scatcli.report.tables import HEADINGS, describe, validation_table

    experiment = options.open_experiment(config, overrides, device)
    run = experiment.first_run()
    selection = select(experiment, run, run.parts(), always=True)
    candidates, members = selection.validation(run.row, run.metric), selection.members(run.row)
    if not candidates:
        raise InputError("there are too few training samples to hold any out: each class needs two or more")
    chosen, table = members[0]["settings"], validation_table(candidates, run.metric).plain()
    text = f"Validation {HEADINGS[run.metric]}\n{table}\nChosen: {describe(chosen)}, at {selection.score:.2f}"
    options.show(as_json, {"candidates": candidates, "chosen": chosen, "members": members}, text)
