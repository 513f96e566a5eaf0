import click

from scatcli.cli import options


@click.command("study")
@click.argument("name", required=False)
@click.argument("config", required=False, shell_complete=options.complete_config)
@options.overrides
@options.common
def command(name: str | None, config: str | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Measure one of the papers' figures or claims, or list them.

    CONFIG gives the data and the split. The study has its own transform and model, which --set changes.
    """
    from scatcli.report.tables import TextTable
    from scatcli.studies.catalogue import STUDIES, run_study

    if name is None:
        listing = [{"name": key, "data": study.data, "title": study.title} for key, study in STUDIES.items()]
        options.show(as_json, {"studies": listing}, TextTable.of(listing).plain())
        return
    options.show_results(as_json, *run_study(name, config, overrides))
