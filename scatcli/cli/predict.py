import json
import re
from pathlib import Path
from typing import Any

import click

from scatcli.cli import options, outputs


def _parse_tile(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})(?:x(\d{1,9}))?", text.strip().lower())):
        raise click.BadParameter(
            "write a side in pixels, such as 200, or a height and width, such as 120x160"
        )
    return int(match[1]), int(match[2] or match[1])


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="INPUT...")
@options.output("Write to this file instead of the terminal.")
@click.option("--target", metavar="COLUMN", help="The column of a table that holds the true values.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column of a table into the output.")
@click.option(
    "--calibrate-on", "controls", metavar="TABLE", multiple=True, type=click.Path(path_type=Path),
    help="Correct the offset and slope on these controls of the new site. Repeat it for several files.",
)  # fmt: skip
@options.extrapolate
@click.option("--resize", is_flag=True, help="The samples show what the training ones did, at another size.")
@click.option(
    "--tile", metavar="SIZE", callback=_parse_tile, help="Predict each image in tiles of this side, or HxW."
)
@click.option(
    "--map", "map_file", metavar="FILE.png", type=click.Path(dir_okay=False, path_type=Path),
    help="With --tile, also draw the images under their tiles' predictions.",
)  # fmt: skip
@options.device
@options.common
def command(
    model: Path,
    inputs: tuple[Path, ...],
    output: Path | None,
    map_file: Path | None,
    controls: tuple[Path, ...],
    device: str,
    as_json: bool,
    **reading: Any,
) -> None:
    """Apply a saved model to new files, folders or tables."""
    from scatcli.experiment.run.saved import predict
    from scatcli.experiment.run.tiled import predict_tiles
    from scatcli.modalities.base import PredictOptions
    from scatcli.modalities.model_file import open_model
    from scatcli.store.atomic import write_bytes
    from scatcli.store.csv_text import csv_columns

    outputs.check_predictions_output(output)
    asked = PredictOptions(**reading)
    if map_file:
        if not asked.tile:
            raise click.UsageError("--map draws the predictions for tiles: add --tile SIZE")
        outputs.check_map_output(map_file, output)
    if controls and asked.tile:
        raise click.UsageError("--calibrate-on does not apply to tiles: remove it")
    predictor = open_model(model, device)
    if asked.tile:
        columns, overviews = predict_tiles(predictor, list(inputs), device, asked, bool(map_file))
    else:
        columns = predict(predictor, list(inputs), device, asked, controls)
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
        options.log.info("Wrote %s prediction(s) to %s.", f"{len(columns['prediction']):,}", output)
    else:
        click.echo(text, nl=False)
    if map_file:
        from scatcli.report.tile_map import draw_map

        write_bytes(map_file, draw_map(columns, overviews, predictor.classes, outputs.MAP_MAKER))
