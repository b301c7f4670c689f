"""Ctrl-C gives one message, whatever the libraries make of it."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import pytest

import paddle_gnn as pg
from paddle_gnn import InputError
from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.cli import main


@pytest.fixture
def interrupted(monkeypatch, capfd):
    """Runs a job in place of a command's."""

    def check(job):
        monkeypatch.setattr("paddle_gnn.cli.inspect.run", lambda _: job())
        assert main(["inspect", "cora"]) == 130
        assert capfd.readouterr() == ("", "interrupted\n")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield check
    signal.signal(signal.SIGINT, before)


def press():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.01)


def test_while_arrow_reads_a_table(interrupted, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\n" + "a,b\n" * 1_000_000)

    def job():
        threading.Timer(0.1, press).start()
        for _ in range(1000):
            pg.load(tmp_path, quiet=True)

    interrupted(job)


def test_when_it_passes_for_a_fault_in_the_file(interrupted):
    def job():
        try:
            press()
        except KeyboardInterrupt:
            raise InputError("edges.csv cannot be read") from None

    interrupted(job)


def test_when_it_is_swallowed(interrupted):
    finished = []

    def job():
        with suppress(KeyboardInterrupt):
            press()
        time.sleep(20)
        finished.append(True)

    interrupted(job)
    assert not finished


def test_an_import_is_left_to_finish(interrupted, tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text("from test_interrupts import press\npress()\nwhole = True")
    monkeypatch.syspath_prepend(tmp_path)
    interrupted(lambda: __import__("fragile"))
    assert sys.modules.pop("fragile").whole


def test_tidying_up_is_left_to_finish(interrupted):
    tidied = []

    def job():
        try:
            press()
        finally:
            press()
            time.sleep(0.2)
            tidied.append(True)

    interrupted(job)
    assert tidied


def test_threads_stop_too(interrupted, monkeypatch):
    monkeypatch.setenv("PADDLE_GNN_THREADS", "3")
    started = []

    def block(start, _):
        started.append(start)
        press() if start == 5 else time.sleep(0.01)

    interrupted(lambda: run_blocks(block, range(2000)))
    assert len(started) < 1000
