from pathlib import Path

import click

from scatcli.cli import options


@click.command("report")
@click.argument("paths", metavar="RESULTS_DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Default: the results folder if there is just one, or else report/ in SCAT_RESULTS.",
)
@click.option("--all-rows", is_flag=True, help="Show the details of every row of a sweep, not only the best.")
@options.common
def command(paths: tuple[Path, ...], output: Path | None, all_rows: bool, as_json: bool) -> None:
    """Make one HTML page, with its figures and tables also as files.

    RESULTS_DIR is a folder from `evaluate` or `study`, or a folder of such folders.
    """
    from scatcli.report.folders import read_folders
    from scatcli.report.page import write_report
    from scatcli.store.folders import results_dir

    found = read_folders(paths)
    output = output or (found[0].path if len(found) == 1 else results_dir() / "report")
    written = write_report(found, output, all_rows)
    options.show(as_json, written, str(written["page"]))
