"""From results folders to one HTML page, and the same figures and tables as files."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from scatcli import __version__
from scatcli.experiment.results.names import shown
from scatcli.report.block import Block
from scatcli.report.combined import combined_sections, distinct_titles
from scatcli.report.contents import blocks_of
from scatcli.report.drawing import png, report_style
from scatcli.report.folders import Folder
from scatcli.report.lettering import make_legible
from scatcli.report.outputs import write_files
from scatcli.report.phone import narrow, needs_narrowing
from scatcli.report.tables import TextTable
from scatcli.store.csv_text import csv_text

PAGE = "report.html"
_PIXELS_PER_INCH = 96  # as CSS defines it
_MOST_TABLE_ROWS = 1000  # on the page; the files hold all of them


def write_report(folders: list[Folder], output: Path, all_rows: bool = False) -> dict[str, Any]:
    """Write every file, and return their paths."""
    files: dict[str, bytes] = {}
    with report_style():
        contents: list[tuple[str, str, Folder | None, Iterable[Block]]] = [
            (name, title, None, blocks) for name, title, blocks in combined_sections(folders)
        ]
        contents += [
            (folder.name, title, folder, blocks_of(folder.results, all_rows))
            for folder, title in zip(folders, distinct_titles(folders), strict=True)
        ]
        sections = [
            {"name": name, "title": title, "folder": folder}
            | {"blocks": [_rendered(name, block, files) for block in blocks]}
            for name, title, folder, blocks in contents
        ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scatcli.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(sections=sections, version=__version__)
    write_files(output, files | {PAGE: page.encode()})
    return {"page": str(output / PAGE)} | {
        kind: [str(output / name) for name in files if name.startswith(kind)]
        for kind in ("figures", "tables")
    }


def _rendered(prefix: str, block: Block, files: dict[str, bytes]) -> dict[str, Any]:
    """Add the block's files to `files`, and return what the page shows of it."""
    stem = f"{prefix}-{block.name}"
    view: dict[str, Any] = {"id": stem, "caption": block.caption, "images": [], "table": None}
    if figure := block.figure:
        marks = make_legible(figure)
        content = files[f"figures/{stem}.png"] = png(figure)
        if not block.pictures:
            view["images"].append(_image(figure, content))
            if needs_narrowing(figure):
                narrow(figure)
                view["images"].append(_image(figure, png(figure)))
        if marks:
            key = ", ".join(f"{mark} is {word}" for word, mark in marks.items())
            view["caption"] += f" No installed font can draw some names, so {key}."
    if block.records:
        table, header = block.table, list(dict.fromkeys(key for record in block.records for key in record))
        cells = ([_cell(record.get(key)) for key in header] for record in block.records)
        files[f"tables/{stem}.csv"] = csv_text(header, cells).encode()
        files[f"tables/{stem}.md"] = table.markdown().encode()
        view["rows_left_out"] = max(len(table.rows) - _MOST_TABLE_ROWS, 0)
        view["table"] = TextTable(table.header, table.rows[:_MOST_TABLE_ROWS])
    shown_as_they_are = ("title", "verdicts", "pictures", "table_notes", "table_is_open")
    return view | {name: getattr(block, name) for name in shown_as_they_are}


def _image(figure: Figure, content: bytes) -> dict[str, Any]:
    width = round(_PIXELS_PER_INCH * figure.get_figwidth())
    return {"base64": base64.b64encode(content).decode(), "width": width}


def _cell(value: Any) -> Any:
    return shown(value) if isinstance(value, bool | list) else value
