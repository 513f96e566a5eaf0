import json
from pathlib import Path
from typing import Any

import click

from scatcli.cli import options, outputs


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="INPUT...")
@options.output("Write to this file instead of the terminal.")
@click.option("--target", metavar="COLUMN", help="The column of a table that holds the true values.")
@click.option("--resize", is_flag=True, help="The images show what the training images did, at another size.")
@options.device
@options.common
def command(
    model: Path, inputs: tuple[Path, ...], output: Path | None, device: str, as_json: bool, **reading: Any
) -> None:
    """Apply a saved model to new files, folders or tables."""
    from scatcli.experiment.run.saved import predict
    from scatcli.modalities.base import PredictOptions
    from scatcli.modalities.model_file import open_model
    from scatcli.store.atomic import write_bytes
    from scatcli.store.csv_text import csv_columns

    outputs.check_predictions_output(output)
    columns = predict(open_model(model, device), list(inputs), device, PredictOptions(**reading))
    if as_json:
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        records = [
            {name: None if cell != cell else cell for name, cell in zip(columns, row, strict=True)}
            for row in rows
        ]
        text = json.dumps({"predictions": records}, indent=1) + "\n"
    else:
        text = csv_columns(columns)
    if output:
        write_bytes(output, text.encode())
    else:
        click.echo(text, nl=False)
