from pathlib import Path

import click

from scatcli.cli import options


@click.command("evaluate")
@options.config
@click.option("--model", type=click.Path(path_type=Path), help="Score this saved model instead of training.")
@options.shard
@options.device
@options.common
def command(
    config: str,
    overrides: tuple[str, ...],
    model: Path | None,
    shard: tuple[int, int] | None,
    device: str,
    as_json: bool,
) -> None:
    """Run the whole protocol, or a saved model, on the test part."""
    from scatcli.experiment import results
    from scatcli.experiment.evaluation import evaluate_run
    from scatcli.experiment.predictor import Predictor
    from scatcli.report.tables import results_table

    if model and shard:
        raise click.UsageError("--model is a single run, so it takes no --shard")
    predictor = Predictor.load(model, device) if model else None
    experiment = options.open_experiment(config, overrides, device)
    if shard:
        runs = experiment.runs[shard[0] :: shard[1]]
        for run in runs:
            evaluate_run(experiment, run)
        done = {"runs": len(runs), "of": len(experiment.runs)}
        options.show(
            as_json, done, "Finished {runs} of {of} runs. Run without --shard to gather them.".format(**done)
        )
        return
    summary = results.evaluate_model(experiment, predictor) if predictor else results.evaluate(experiment)
    options.show(as_json, summary, results_table(summary).plain())
    options.log.info("Results are in %s; `scat report` draws them.", summary["folder"])
