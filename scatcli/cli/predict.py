import json
from pathlib import Path

import click

from scatcli.cli import options, outputs


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="INPUT...")
@options.output("Write to this file instead of the terminal.")
@options.device
@options.common
def command(model: Path, inputs: tuple[Path, ...], output: Path | None, device: str, as_json: bool) -> None:
    """Apply a saved model to images, folders or tables."""
    from scatcli.experiment.predicting import predict
    from scatcli.experiment.predictor import Predictor
    from scatcli.store.atomic import write_bytes
    from scatcli.store.csv_text import csv_text

    outputs.check_predictions_output(output)
    columns = predict(Predictor.load(model, device), list(inputs), device)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    if as_json:
        records = [
            {name: None if cell != cell else cell for name, cell in zip(columns, row, strict=True)}
            for row in rows
        ]
        text = json.dumps({"predictions": records}, indent=1) + "\n"
    else:
        text = csv_text(list(columns), rows)
    if output:
        write_bytes(output, text.encode())
    else:
        click.echo(text, nl=False)
