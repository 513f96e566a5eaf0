from pathlib import Path

import click

from scatcli.cli import options


@click.command("evaluate")
@options.config
@click.option("--model", type=click.Path(path_type=Path), help="Score this saved model instead of training.")
@options.extrapolate
@click.option(
    "--permutations", type=click.IntRange(0, 100_000), default=0, metavar="N",
    help="Give p values from N shuffles of the targets, between subjects and within sites.",
)  # fmt: skip
@options.shard
@options.device
@options.common
def command(
    config: str,
    overrides: tuple[str, ...],
    model: Path | None,
    extrapolate: bool,
    permutations: int,
    shard: tuple[int, int] | None,
    device: str,
    as_json: bool,
) -> None:
    """Run the whole protocol, or a saved model, on the test part."""
    from scatcli.experiment.run.evaluate import evaluate, evaluate_run
    from scatcli.experiment.run.saved import evaluate_model, open_for_scoring
    from scatcli.modalities.base import PredictOptions
    from scatcli.modalities.model_file import open_model

    if model and shard:
        raise click.UsageError("--model is a single run, so it takes no --shard")
    if permutations and shard:
        raise click.UsageError("--permutations needs every run: give it to the call without --shard")
    if extrapolate and not model:
        raise click.UsageError("--extrapolate applies to a saved model: add --model, or remove it")
    if model:
        predictor, asked = open_model(model, device), PredictOptions(extrapolate=extrapolate)
        experiment = open_for_scoring(config, overrides, device, predictor, asked)
        options.log.info("%s", experiment.description)
        options.show_results(as_json, *evaluate_model(experiment, predictor, permutations))
        return
    experiment = options.open_experiment(config, overrides, device)
    if shard:
        runs = experiment.runs[shard[0] :: shard[1]]
        for run in runs:
            evaluate_run(experiment, run)
        done = {"runs": len(runs), "of": len(experiment.runs)}
        options.show(
            as_json, done, "Finished {runs} of {of} runs. Run without --shard to gather them.".format(**done)
        )
    else:
        options.show_results(as_json, evaluate(experiment, permutations), experiment.folder)
