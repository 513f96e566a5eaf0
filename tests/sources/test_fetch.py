import gzip
import hashlib
import io
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from scatcli.errors import InputError, ScatError
from scatcli.sources import download
from scatcli.sources.contents import Archive, Files
from scatcli.sources.download import PublishedFile, unpack
from scatcli.sources.registry import REGISTRY, PublicData, fetch, is_present
from tests.sources.standins import write_curet_standin

CONTENT = b"pixels" * 100
PACKED = gzip.compress(CONTENT, mtime=0)


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def files_under(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


class Mirror(BaseHTTPRequestHandler):
    """Serves the server's `body` under /good/, and fails in the named way under other folders."""

    def do_GET(self):
        fault, body = self.path.split("/")[1], self.server.body
        self.server.requests.append(fault)
        if fault == "silent":
            self.rfile.read()  # until the client hangs up
            return
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"truncated": body[:9], "stalled": body[:9], "altered": body[::-1]}.get(fault, body))
        if fault == "stalled":
            self.rfile.read()

    def log_message(self, *arguments):
        """Keep the test output quiet."""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("SCAT_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.body, server.requests = PACKED, []
        server.mirrors = lambda *faults: tuple(f"http://127.0.0.1:{server.server_port}/{f}/" for f in faults)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def register(monkeypatch):
    return lambda contents: monkeypatch.setitem(
        REGISTRY, "toy", PublicData("toy", "credit", "terms", contents, "images")
    )


def toy_files(mirrors=("http://127.0.0.1/",)):
    return Files((PublishedFile("toy.gz", sha256(PACKED), mirrors, sha256(CONTENT)),))


def test_mirrors_are_tried_in_turn_and_only_once(server, register, tmp_path, capsys):
    register(toy_files(server.mirrors("missing", "truncated", "altered", "good")))
    assert not is_present("toy", tmp_path)
    assert fetch("toy", tmp_path) == fetch("toy", tmp_path) == tmp_path / "toy"
    assert server.requests == ["missing", "truncated", "altered", "good"]
    assert files_under(tmp_path) == ["toy/toy.gz"]
    assert is_present("toy", tmp_path)
    assert capsys.readouterr().err == ""


def test_a_mirror_that_stops_sending_is_given_up(server, register, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.2)
    register(toy_files(server.mirrors("silent", "stalled")))
    with pytest.raises(ScatError, match=r"/silent/.*stalled or.*/stalled/.*stalled or"):
        fetch("toy", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_kept_when_every_mirror_fails(server, register, tmp_path):
    register(toy_files(server.mirrors("missing", "truncated", "altered")))
    with pytest.raises(ScatError, match=r"HTTP 404.*broke off.*checksum.*scat fetch toy --from"):
        fetch("toy", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_file_is_fetched_again(server, register, tmp_path):
    register(toy_files(server.mirrors("good")))
    (fetch("toy", tmp_path) / "toy.gz").write_bytes(b"damaged")
    assert (fetch("toy", tmp_path) / "toy.gz").read_bytes() == PACKED


def test_offline_fails_with_directions_and_no_request(server, register, tmp_path, monkeypatch):
    monkeypatch.setenv("SCAT_OFFLINE", "1")
    register(toy_files(server.mirrors("good")))
    with pytest.raises(ScatError, match=r"SCAT_OFFLINE.*/good/toy\.gz.*--from"):
        fetch("toy", tmp_path)
    assert server.requests == []


@pytest.mark.parametrize(("name", "data"), [("toy.gz", PACKED), ("toy", CONTENT)], ids=["packed", "unpacked"])
def test_from_takes_only_the_published_content(register, tmp_path, name, data):
    register(toy_files())
    downloads = tmp_path / "downloads"
    (downloads / "raw").mkdir(parents=True)
    with pytest.raises(InputError, match=r"does not hold toy\.gz"):
        fetch("toy", tmp_path / "data", downloads)
    (downloads / "raw" / name).write_bytes(data[:-1])
    with pytest.raises(InputError, match="checksum"):
        fetch("toy", tmp_path / "data", downloads)
    (downloads / "raw" / name).write_bytes(data)
    assert files_under(fetch("toy", tmp_path / "data", downloads)) == [name]


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_an_archive_is_downloaded_and_unpacked(server, register, tmp_path, kind):
    tree = write_curet_standin(tmp_path / "made", 2, 3, 8)
    server.body = Path(shutil.make_archive(tmp_path / "toy", kind, tree.parent)).read_bytes()
    register(
        Archive(PublishedFile(f"toy.{kind}", sha256(server.body), server.mirrors("good")), tree.name, 2, 3)
    )
    assert files_under(fetch("toy", tmp_path / "data")) == files_under(tree.parent)


def test_curet_is_taken_by_structure_when_its_checksum_differs(register, tmp_path):
    register(replace(REGISTRY["curet"].contents, classes=2, per_class=3, size=(8, 8)))
    tree = write_curet_standin(tmp_path / "made", 2, 3, 8)
    archive = Path(shutil.make_archive(tmp_path / "curetgrey", "zip", tree.parent))
    with pytest.raises(InputError, match=r"checksum.*unpack it and give --from"):
        fetch("toy", tmp_path / "data", archive)
    with pytest.raises(InputError, match="should hold 61 class folders of 92"):
        fetch("curet", tmp_path / "data", tree)
    with pytest.raises(InputError, match=r"has shape \(9, 9\)"):
        fetch("toy", tmp_path / "data", write_curet_standin(tmp_path / "other", 2, 3, 9))
    assert files_under(tmp_path / "data") == []
    assert files_under(fetch("toy", tmp_path / "data", tree.parent)) == files_under(tree.parent)


def test_a_tar_file_is_unpacked_on_a_python_with_no_extraction_filters(tmp_path, monkeypatch):
    for name in ("extract", "extractall"):
        monkeypatch.delattr(tarfile.TarFile, name)
    tree = write_curet_standin(tmp_path / "made", 2, 3, 8)
    unpack(Path(shutil.make_archive(tmp_path / "toy", "gztar", tree)), tmp_path / "inside")
    assert files_under(tmp_path / "inside") == files_under(tree)
    for name in files_under(tree):
        assert (tmp_path / "inside" / name).read_bytes() == (tree / name).read_bytes()


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{tmp_path}/outside", "link/outside"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        if name.startswith("link"):
            link = tarfile.TarInfo("link")
            link.type, link.linkname = tarfile.SYMTYPE, ".."
            archive.addfile(link)
        archive.addfile(tarfile.TarInfo(name.format(tmp_path=tmp_path)), io.BytesIO())
    with pytest.raises(InputError, match="cannot unpack"):
        unpack(tmp_path / "a.tar", tmp_path / "inside")
    assert not (tmp_path / "outside").exists()


def test_restricted_tables_come_only_from_disk(tmp_path):
    with pytest.raises(InputError, match=r"restricted.*scat fetch ppmi --from"):
        fetch("ppmi", tmp_path / "data")
    names = ["Age_at_visit_01Jan2025.csv", "FS7_APARC_CTH_01Jan2025.csv"]
    for name in (*names, "unrelated.csv"):
        (tmp_path / name).write_text("PATNO\n1\n")
    assert files_under(fetch("ppmi", tmp_path / "data", tmp_path)) == names
    assert is_present("ppmi", tmp_path / "data")


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match="digits, mnist, usps"):
        fetch("minst", tmp_path)


def test_an_optional_file_is_required_only_where_it_is_asked_for(tmp_path, monkeypatch):
    needed, further = (PublishedFile(name, sha256(CONTENT), ("unused/",)) for name in ("a.tsv", "b.tsv"))
    monkeypatch.setitem(REGISTRY, "parts", PublicData("", "", "", Files((needed,), (further,)), "tables"))
    monkeypatch.setenv("SCAT_OFFLINE", "1")
    (tmp_path / "a.tsv").write_bytes(CONTENT)
    folder = fetch("parts", tmp_path / "data", tmp_path)
    assert fetch("parts", tmp_path / "data") == fetch("parts", tmp_path / "data", only=["a.tsv"]) == folder
    with pytest.raises(ScatError, match=r"b\.tsv is missing"):
        fetch("parts", tmp_path / "data", only=["b.tsv"])
    (tmp_path / "b.tsv").write_bytes(CONTENT)
    assert files_under(fetch("parts", tmp_path / "data", tmp_path)) == ["a.tsv", "b.tsv"]
