import click

from scatcli.cli import options


@click.command("config")
@click.argument("config", required=False, shell_complete=options.complete_config)
@options.overrides
@options.common
def command(config: str | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Print a config with every default filled in, or list the bundled ones."""
    from scatcli.config.user import bundled_configs, read_config
    from scatcli.config.yaml_text import dump
    from scatcli.experiment.plan.experiment import resolved_config
    from scatcli.modalities.registry import every_key
    from scatcli.report.tables import TextTable

    keys = every_key()
    if config:
        tree = resolved_config(read_config(config, overrides, keys))
        options.show(as_json, tree, dump(tree).rstrip())
        return
    listing = [
        {"name": name, "title": read_config(name, (), keys).tree.get("title", "")}
        for name in bundled_configs()
    ]
    options.show(as_json, {"configs": listing}, TextTable.of(listing).plain())
