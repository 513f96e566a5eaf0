from pathlib import Path

import click

from scatcli.cli import options, outputs


@click.command("fit")
@options.config
@options.output("Where to save the model. Default: the experiment's results folder.")
@click.option("--all", "use_all", is_flag=True, help="Train on every labelled sample, leaving no test part.")
@options.device
@options.common
def command(
    config: str, overrides: tuple[str, ...], output: Path | None, use_all: bool, device: str, as_json: bool
) -> None:
    """Search, refit on the training part, and save the model."""
    from scatcli.experiment.run.saved import fit_for_saving
    from scatcli.experiment.run.validation import validate
    from scatcli.modalities.model_file import FORMAT, save_model
    from scatcli.report.terminal import choice_text

    outputs.check_hdf5_output(output, FORMAT)
    experiment = options.open_experiment(config, overrides, device)
    predictor = fit_for_saving(experiment, use_all)
    path = output or experiment.folder / ("model-all.h5" if use_all else "model.h5")
    save_model(predictor, path)
    validation = validate(experiment, use_all)
    summary = {"model": path} | validation.model_dump(mode="json", exclude={"candidates"})
    options.show(as_json, summary, f"{choice_text(validation)}\nSaved {path}")
