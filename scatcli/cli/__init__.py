"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from scatcli import __version__
from scatcli.cli import (
    cache,
    config,
    cv,
    evaluate,
    features,
    fetch,
    fit,
    predict,
    report,
    status,
    study,
    submit,
)
from scatcli.errors import InputError, ScatError

_INTERRUPTED = 130  # what shells give for Ctrl-C


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        _open_closed_streams()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if _is_interruption(error):
                click.echo("\nInterrupted. Finished work is kept: run the command again to go on.", err=True)
                ctx.exit(_INTERRUPTED)
            if os.environ.get("SCAT_DEBUG"):
                raise
            click.echo(f"Error: {_explained(error)}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


def _open_closed_streams() -> None:
    """After `2>&-`, the next file to be opened would take the stream's number, and receive its messages."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):  # in the order of their numbers
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, errors="replace"))  # noqa: SIM115


def _is_interruption(error: BaseException | None) -> bool:
    """Compiled libraries that Ctrl-C stops often raise an error of their own, with Ctrl-C as its cause."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__ or error.__cause__
    return error is not None


def _explained(error: BaseException) -> str:
    if isinstance(error, InputError | ScatError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory: lower split.train_size or the number of features, or use a larger machine"
    return f"a fault in scat ({type(error).__name__}: {error}): set SCAT_DEBUG=1 for a traceback to report"


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="scat")
def main() -> None:
    """Scattering transforms and cross-validated models, for data with few labels.

    CONFIG is a YAML file, the name of a bundled config, or a path to data. Try `scat evaluate digits`.
    """
    # The scientific libraries make so many objects that collecting them is much of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


for _module in (fetch, features, cv, fit, evaluate, predict, study, report, submit, status, config, cache):
    main.add_command(_module.command)
