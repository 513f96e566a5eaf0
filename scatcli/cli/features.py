from pathlib import Path

import click

from scatcli.cli import options, outputs


@click.command("features")
@options.config
@options.output("Also export the coefficients as one HDF5 file.")
@options.shard
@options.device
@options.common
def command(
    config: str,
    overrides: tuple[str, ...],
    output: Path | None,
    shard: tuple[int, int] | None,
    device: str,
    as_json: bool,
) -> None:
    """Compute and cache the coefficients."""
    from scatcli.experiment import export

    if output and shard:
        raise click.UsageError("-o covers every sample: run it without --shard, once the shards are done")
    outputs.check_hdf5_output(output, export.FORMAT)
    experiment = options.open_experiment(config, overrides, device, default_search=False)
    recipe = export.only_setting(experiment) if output else None
    part = shard or (0, 1)
    samples, computed = len(export.shard_rows(experiment, *part)), export.cache_features(experiment, *part)
    result: dict[str, object] = {"samples": samples, "computed": computed}
    text = f"{samples:,} images: {computed:,} computed, {samples - computed:,} from the cache"
    if experiment.is_table:
        text = (
            f"{samples:,} rows. A table's transform is fitted in each fold, "
            "so it is exported (-o) but not cached"
        )
    if output and recipe:
        result |= {"output": output, "shape": export.export_features(experiment, recipe, output)}
        text += f"\nWrote {output}: /features has shape {result['shape']}"
    options.show(as_json, result, text)
