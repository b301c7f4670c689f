"""Limits, locales and installations that differ from a laptop's."""

import json
import shutil
import sys
from importlib.util import find_spec

import pytest
from running import PACKAGE, command, python

from paddle_gnn._runtime import cgroups, threads
from paddle_gnn._runtime.memory import available_memory
from paddle_gnn.cli import main

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def tables(tmp_path):
    folder = tmp_path / "数据"
    folder.mkdir()
    nodes = [f"林{n},{['café', '法律'][n % 2]},{n % 2 + n % 7 / 10}" for n in range(40)]
    edges = [f"林{n},林{(n + 2) % 40}" for n in range(40)]
    (folder / "nodes.csv").write_text("\n".join(["id,类型,x", *nodes]), "utf-8")
    (folder / "edges.csv").write_text("\n".join(["source,target", *edges]), "utf-8")
    return folder


@pytest.fixture
def cgroup_tree(tmp_path, monkeypatch):
    def make(membership, files):
        for name, text in (files | {"self": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "self")
        return tmp_path

    return make


@pytest.mark.parametrize("own", ["/slurm/job/step", "/docker/1f/slurm/job/step"])
def test_version_2_limits_are_seen_on_every_ancestor(cgroup_tree, own):
    files = {
        "slurm/memory.max": "9000",
        "slurm/memory.stat": "anon 6000\nfile 2500",
        "slurm/job/memory.max": "5000",
        "slurm/job/memory.stat": "anon 1000",
        "slurm/job/cpu.max": "250000 100000",
        "slurm/job/step/memory.max": "max",
        "slurm/job/step/cpu.max": "max 100000",
        "slurm/other/memory.max": "10",
        "slurm/other/memory.stat": "anon 0",
    }
    root = cgroup_tree(f"0::{own}", files)
    assert available_memory(root) == 3000
    assert list(cgroups.cpu_quotas(root)) == [3]


def test_version_1_limits_are_seen_on_every_ancestor(cgroup_tree):
    files = {
        "memory/job/memory.limit_in_bytes": "5000",
        "memory/job/memory.stat": "rss 1\ntotal_rss 1000",
        "memory/job/step/memory.limit_in_bytes": str(2**63 - 4096),
        "memory/job/step/memory.stat": "total_rss 1000",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "cpu/batch/cpu.cfs_quota_us": "50000",
        "cpu/batch/cpu.cfs_period_us": "100000",
    }
    root = cgroup_tree("4:memory:/job/step\n2:cpu,cpuacct:/batch\n0::/", files)
    assert available_memory(root) == 4000
    assert list(cgroups.cpu_quotas(root)) == [1]


def test_a_quota_limits_the_threads(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroups, "cpu_quotas", lambda: [8, 3])
    assert threads._usable_cores.__wrapped__() == 3


@pytest.mark.parametrize("value", ["two", "-1", "1.5", "1000000"])
def test_a_bad_thread_count_is_named(value, monkeypatch, capsys):
    monkeypatch.setenv("PADDLE_GNN_THREADS", value)
    assert main(["inspect", "cora"]) == 2
    assert capsys.readouterr().err.startswith(f"error: PADDLE_GNN_THREADS is '{value}'")


@on_linux
@pytest.mark.slow
def test_training_fits_in_two_gigabytes_of_addresses(tables, tmp_path):
    words = ["train", tables, "--label", "类型", "--model", "gcn", "--out", tmp_path / "run"]
    done = command(*words, ulimit="-v 1953125")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run" / "report.html").exists()


@on_linux
@pytest.mark.parametrize("kind", "vd")
def test_memory_checks_see_ulimit(kind):
    code = "from paddle_gnn._runtime.memory import *; require_memory(2 * 10**9, 'The job', '')"
    assert "The job needs about 2.0 GB" in python("-c", code, ulimit=f"-{kind} 1953125").stderr


@on_linux
def test_too_few_addresses_for_paddle_is_one_message():
    done = command("train", "cora", ulimit="-v 500000")
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: Memory ran out. Raise `ulimit`")


def test_a_memory_error_is_one_message(monkeypatch, capsys):
    monkeypatch.setattr("paddle_gnn.cli.inspect.run", lambda _: bytearray(2**60))
    assert main(["inspect", "cora"]) == 2
    assert capsys.readouterr().err.startswith("error: Memory ran out.")


@on_linux
def test_an_ascii_locale_takes_any_path_and_argument(tables):
    done = command("train", ".", "--label", "类型", "--out", "../结果", cwd=tables, **ASCII)
    assert done.returncode == 0, done.stderr
    assert done.stdout.isascii() and r"\u6cd5\u5f8b" in done.stdout
    assert "类型" in (tables.parent / "结果" / "report.html").read_text("utf-8")


def test_output_that_cannot_show_a_class_has_escapes(tables):
    done = command("inspect", tables, "--label", "类型", PYTHONIOENCODING="ascii")
    assert r"caf\xe9" in done.stdout


def test_json_is_one_strict_object(tables, tmp_path, capfd):
    data, run = [str(tables), "--label", "类型", "--json"], str(tmp_path / "run")
    for words in (
        ["inspect", *data],
        ["train", *data, "--history", "--runs", "2", "--out", run],
        ["explain", run, *data, "--node", "林3"],
    ):
        assert main(words) == 0
        printed = capfd.readouterr().out
        assert printed.isascii()
        assert isinstance(json.loads(printed, parse_constant=pytest.fail), dict)


@pytest.mark.slow
def test_a_read_only_install_needs_no_home(tables, tmp_path):
    # A file in a folder's place stops root too.
    install, temporary, home = tmp_path / "install", tmp_path / "tmp", tmp_path / "home"
    shutil.copytree(PACKAGE, install / "paddle_gnn", ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(install.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    home.touch()
    temporary.mkdir()
    code = """if True:
        import sys
        from paddle_gnn.cli import main
        assert main(["train", sys.argv[1], "--label", "类型", "--out", "run", *sys.argv[2:]]) == 0
        assert main(["export", "run", "--out", "exported"]) == 0
        import paddle_gnn.nn.kernels
    """
    unset = dict.fromkeys(["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"])
    places = {"PYTHONPATH": install, "HOME": home / "nobody", "TMPDIR": temporary}
    curves = ["--logdir", "logs"] if find_spec("visualdl") else []
    done = python("-c", code, tables, *curves, cwd=tmp_path, **places, **unset)
    assert done.returncode == 0, done.stderr
    assert "Matplotlib" not in done.stderr
    assert not list(temporary.iterdir())


def test_paddle_2_is_one_message(tmp_path):
    (tmp_path / "paddle.py").write_text("__version__ = '2.6.2'")
    done = command("train", "cora", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: This needs Paddle 3, and 2.6.2 is here.")
    assert done.stderr.count("\n") == 1
