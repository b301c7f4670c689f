"""The examples of each page run in order, in an empty folder, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from paddle_gnn.cli import build_parser, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"(<!-- not run -->\n)?^ *```(python|sh)\n(.*?)^ *```", re.S | re.M)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for skipped, language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            program = compile(block, page.name, "exec")
            if not skipped:
                exec(program, names)
            continue
        for program, *arguments in commands(block):
            if not skipped:
                assert program == "paddle-gnn" and main(arguments) == 0
            elif program == "paddle-gnn":
                build_parser(arguments[0]).parse_args(arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
