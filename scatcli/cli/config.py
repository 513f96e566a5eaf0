import click

from scatcli.cli import options


@click.command("config")
@click.argument("config", required=False, shell_complete=options.complete_config)
@options.overrides
@options.common
def command(config: str | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Print a config with every default filled in, or list the bundled ones."""
    from scatcli.config.source import bundled_configs, load_source
    from scatcli.config.yaml_text import dump
    from scatcli.experiment.plan import resolved_config
    from scatcli.report.tables import TextTable

    if config:
        tree = resolved_config(load_source(config, overrides))
        options.show(as_json, tree, dump(tree).rstrip())
        return
    listing = [{"name": name, "title": load_source(name).tree.get("title", "")} for name in bundled_configs()]
    options.show(as_json, {"configs": listing}, TextTable.of(listing).plain())
