import hashlib
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paddle_gnn import InputError
from paddle_gnn._runtime import install_pgl
from paddle_gnn.cli import main

SETUP = "raise SystemExit('like the real one, this fails under pip')\n"


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A stand-in source archive on a loopback index, which is all that pip is configured with."""
    (tmp_path / "pgl-2.2.6").mkdir()
    (tmp_path / "pgl-2.2.6" / "setup.py").write_text(SETUP)
    (tmp_path / "scratch").mkdir()
    path = tmp_path / "index" / "pgl" / "pgl-2.2.6.tar.gz"
    shutil.make_archive(path.parent / "pgl-2.2.6", "gztar", tmp_path, "pgl-2.2.6")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {"CONFIG_FILE": os.devnull, "NO_CACHE_DIR": "1", "DISABLE_PIP_VERSION_CHECK": "1"}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        settings["INDEX_URL"] = f"http://127.0.0.1:{server.server_port}"
        for name, value in settings.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


@pytest.mark.parametrize("local", [False, True])
def test_the_source_comes_from_the_index_or_a_file(archive, tmp_path, monkeypatch, local):
    monkeypatch.setattr(install_pgl, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    given = archive.rename(tmp_path / "my copy.tar.gz") if local else None
    source = install_pgl.fetch_source(tmp_path / "scratch", given)
    assert (source / "setup.py").read_text() == SETUP


@pytest.mark.parametrize("local", [False, True])
def test_a_wrong_hash_is_never_unpacked(archive, tmp_path, local):
    with pytest.raises(InputError, match=hashlib.sha256(archive.read_bytes()).hexdigest()):
        install_pgl.fetch_source(tmp_path / "scratch", archive if local else None)
    assert not list((tmp_path / "scratch").rglob("setup.py"))


def test_an_index_without_the_build_tools_is_named(archive, tmp_path):
    with pytest.raises(InputError, match="build tools.*package index"):
        install_pgl.build_wheel(tmp_path / "pgl-2.2.6", tmp_path / "scratch")


def test_a_missing_archive_exits_2(archive, monkeypatch, capsys):
    monkeypatch.setattr(install_pgl, "find_spec", lambda name: name == "pip")
    assert main(["install-pgl", "--archive", "nowhere.tar.gz"]) == 2
    assert "There is no file nowhere.tar.gz" in capsys.readouterr().err


def test_nothing_is_done_where_pgl_is_installed(archive, monkeypatch, capsys):
    monkeypatch.setattr(install_pgl, "find_spec", lambda name: True)
    assert main(["install-pgl"]) == 0
    assert capsys.readouterr().out == "PGL is installed already.\n"
