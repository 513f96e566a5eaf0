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
    from scatcli.experiment.features import commands
    from scatcli.experiment.features.export import FORMAT

    if output and shard:
        raise click.UsageError("-o covers every sample: run it without --shard, once the shards are done")
    outputs.check_hdf5_output(output, FORMAT)
    # Shards prepare a later evaluation. A plain call is for one setting, which is several times quicker.
    experiment = options.open_experiment(config, overrides, device, default_search=shard is not None)
    recipe = commands.only_setting(experiment) if output else None
    rows = commands.shard_rows(len(experiment.dataset), *shard or ())
    encoders = commands.encoders_to_prepare(experiment)
    computed = experiment.store.compute(encoders, rows)
    result: dict[str, object] = {"samples": len(rows), "computed": computed}
    kind, known = experiment.modality.name, len(rows) - computed
    text = f"{len(rows):,} {kind}: {computed:,} computed, {known:,} from the cache"
    if not encoders:
        text = f"{len(rows):,} rows. Their transform is fitted in each fold, so -o exports it, uncached"
    if output and recipe:
        result |= {"output": output, "shape": commands.export(experiment, recipe, output)}
        text += f"\nWrote {output}: /features has shape {result['shape']}"
    options.show(as_json, result, text)
