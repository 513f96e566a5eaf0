import click

from scatcli.cli import options
from scatcli.errors import InputError


@click.command("cv")
@options.config
@options.device
@options.common
def command(config: str, overrides: tuple[str, ...], device: str, as_json: bool) -> None:
    """Score every search candidate inside the training data."""
    from scatcli.experiment.run.validation import validate
    from scatcli.report.terminal import candidates_text, choice_text

    validation = validate(options.open_experiment(config, overrides, device))
    if not validation.candidates:
        raise InputError("there are too few training samples to hold any out: each class needs two or more")
    text = f"{candidates_text(validation)}\n\n{choice_text(validation)}"
    options.show(as_json, validation.model_dump(mode="json"), text)
