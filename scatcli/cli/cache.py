from typing import TYPE_CHECKING

import click

from scatcli.cli import options
from scatcli.errors import InputError

if TYPE_CHECKING:
    from scatcli.store.inventory import Entry

_LISTED = ("experiment", "kind", "J", "orientations", "order", "oversampling", "wavelet", "pooling", "deskew")


@click.group("cache")
def command() -> None:
    """List or clear cached coefficients and runs.

    A SELECTOR is the start of an entry's name, or one of its settings, such as J=3.
    """


@command.command("list")
@click.argument("selector", required=False)
@options.common
def list_entries(selector: str | None, as_json: bool) -> None:
    """Show the entries and their sizes."""
    from scatcli.report.tables import TextTable

    found = _entries(selector)
    records = [
        {
            "name": entry.folder.name,
            "files": str(entry.files),
            "MB": f"{entry.size / 1e6:,.1f}",
            "settings": " ".join(word for word in entry.words if word.partition("=")[0] in _LISTED),
        }
        for entry in found
    ]
    data = [
        {"name": entry.folder.name, "files": entry.files, "bytes": entry.size, "settings": entry.settings}
        for entry in found
    ]
    options.show(as_json, {"entries": data}, TextTable.of(records).plain() if found else "Nothing is cached.")


@command.command("clear")
@click.argument("selector", required=False)
@options.common
def clear(selector: str | None, as_json: bool) -> None:
    """Delete the entries. Data sets, models and results are left alone."""
    found = _entries(selector)
    if selector and not found:
        raise InputError(f"no cache entry matches {selector!r}: `scat cache list` shows them")
    for entry in found:
        entry.remove()
    size = sum(entry.size for entry in found)
    options.show(
        as_json,
        {"removed": len(found), "bytes": size},
        f"Removed {len(found)} entries, {size / 1e6:,.1f} MB.",
    )


def _entries(selector: str | None) -> list["Entry"]:
    from scatcli.store.folders import cache_dir
    from scatcli.store.inventory import entries

    return entries(cache_dir(), selector)
