"""The arguments and options that commands share, and how they print."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scatcli.threads import limit_threads

if TYPE_CHECKING:
    from scatcli.experiment.plan.experiment import Experiment
    from scatcli.experiment.results.folder import Results

Decorator = Callable[[Any], Any]

log = logging.getLogger("scatcli")


class _AboveBars(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from scatcli.progress import Bar

        if record.levelno == logging.WARNING:  # every run of an experiment would repeat it
            if record.getMessage() in self._warnings:
                return
            self._warnings.add(record.getMessage())
        try:
            Bar.write(self.format(record), sys.stderr)
        except OSError:  # nobody can read the notes any more, which is no reason to lose the work
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _set_logging(context: click.Context, parameter: click.Parameter, quiet: bool) -> None:
    log.handlers = [_AboveBars()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def _parse_shard(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or int(match[1]) >= int(match[2]):
        raise click.BadParameter("write I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])


def _only_one(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> str:
    if len(paths) > 1:
        raise click.UsageError(
            f"CONFIG is one path, and {len(paths)} were given. For files in class folders, give the folder "
            "that holds them all. For tables to join, give the first, and list them all in "
            "--set 'dataset.path=[first.csv, second.csv]'"
        )
    return paths[0]


def complete_config(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    # A shell takes words or file names, never both, so the user's own files come first.
    if not any(path.name.startswith(start) for path in Path().iterdir()):
        names = sorted(path.stem for path in (Path(__file__).parents[1] / "configs").glob("*.yaml"))
        if matches := [CompletionItem(name) for name in names if name.startswith(start)]:
            return matches
    return [CompletionItem(start, type="file")]


def _all(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


common = _all(
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option(
        "--threads", type=click.IntRange(min=1), expose_value=False, metavar="N",
        callback=lambda context, parameter, count: limit_threads(count), help="Default: every allowed CPU.",
    ),
    click.option(
        "--quiet", "-q", is_flag=True, expose_value=False, callback=_set_logging, help="No progress or notes."
    ),
)  # fmt: skip
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Set a dotted config key to a YAML value."
)
config = _all(
    click.argument(
        "config",
        nargs=-1,
        required=True,
        metavar="CONFIG",
        callback=_only_one,
        shell_complete=complete_config,
    ),
    overrides,
)
device = click.option("--device", default="cpu", help="cpu, or a torch device such as cuda.")
extrapolate = click.option(
    "--extrapolate", is_flag=True, help="Accept a table's columns that lie far outside their training range."
)
shard = click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Do only part I of N, from 0; a plain call gathers."
)


def output(description: str) -> Decorator:
    return click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help=description)


def open_experiment(
    config: str, overrides: tuple[str, ...], device: str = "cpu", default_search: bool = True
) -> "Experiment":
    from scatcli.experiment.plan.experiment import Experiment

    experiment = Experiment.open(config, overrides, device, default_search)
    log.info("%s", experiment.description)
    return experiment


def show(as_json: bool, data: Any, text: str) -> None:
    click.echo(json.dumps(data, indent=1, default=str) if as_json else text)


def show_results(
    as_json: bool, results: "Results", folder: Path, extra: dict[str, Any] | None = None
) -> None:
    from scatcli.experiment.results.folder import summary
    from scatcli.report.terminal import results_text

    show(as_json, summary(results, folder) | (extra or {}), results_text(results))
    log.info("Results are in %s; `scat report` draws them.", folder)
