from pathlib import Path

import click

from scatcli.cli import options


@click.command("fetch")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--from", "source", type=click.Path(path_type=Path), help="Take the files from this folder.")
@options.common
def command(names: tuple[str, ...], source: Path | None, as_json: bool) -> None:
    """Download and verify data sets, or list them."""
    from scatcli.sources.registry import REGISTRY, fetch, is_present, public_data
    from scatcli.store.folders import data_dir

    if source and not names:
        raise click.UsageError("--from needs the NAME of the data set")
    if names:
        credits = {name: public_data(name).credit for name in names}
        folders = {name: fetch(name, data_dir(), source) for name in names}
        options.show(
            as_json,
            folders,
            "\n".join(f"{name} is ready in {folders[name]}. {credits[name]}" for name in names),
        )
        return
    listing = [
        {
            "name": name,
            "present": is_present(name, data_dir()),
            "description": entry.description,
            "credit": entry.credit,
            "terms": entry.terms,
        }
        for name, entry in REGISTRY.items()
    ]
    template = "{name}{mark}: {description}\n    {credit}\n    {terms}"
    text = "\n".join(
        template.format(mark=" (present)" if entry["present"] else "", **entry) for entry in listing
    )
    options.show(as_json, {"datasets": listing}, text)
