from typing import Any

import click

from scatcli.cli import options

_FAILURES_SHOWN = 10
_ADVICE = {
    "done": "Results are in {folder}.",
    "running": "Results will be in {folder}.",
    "pending": "Waiting in SLURM's queue. Results will be in {folder}.",
    "missing": "No job is in the queue: `scat submit` or `scat evaluate` does what is missing.",
    "failed": "Mend the cause and submit again: finished work is kept.",
}


@click.command("status")
@options.config
@options.common
def command(config: str, overrides: tuple[str, ...], as_json: bool) -> None:
    """Show what is done, running, missing or failed."""
    from scatcli.cluster.status import attempts, status

    experiment = options.open_experiment(config, overrides)
    report = status(experiment, attempts(experiment))
    options.show(as_json, report, described(report))


def described(report: dict[str, Any]) -> str:
    from scatcli.report.tables import TextTable

    stages = [
        {"stage": name} | {state: f"{count:,}" for state, count in counts.items()}
        for name, counts in report["stages"].items()
        if counts["total"]
    ]
    lines = [TextTable.of(stages).plain()]
    for failure in report["failures"][:_FAILURES_SHOWN]:
        lines.append("Task {job} ({stage}) failed: {reason}".format(**failure))
        lines.append(f"  log: {failure['log'] or 'none, as it never started'}")
    if (more := len(report["failures"]) - _FAILURES_SHOWN) > 0:
        lines.append(f"{more:,} more failed; --json lists them all.")
    if report["waiting_for"]:
        lines.append(f"SLURM's reasons for the pending tasks: {', '.join(report['waiting_for'])}")
    return "\n".join([*lines, _ADVICE[report["state"]].format(**report)])
