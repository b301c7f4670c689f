"""Running the command as its own process."""

import os
import subprocess
import sys
from pathlib import Path

import paddle_gnn

PACKAGE = Path(paddle_gnn.__file__).parent


def python(*words, cwd=None, ulimit=None, **variables):
    """``ulimit`` is the shell's, such as ``-v 2000000``. A variable of None is unset."""
    variables = {"PYTHONPATH": PACKAGE.parent} | variables
    environment = {name: str(value) for name, value in (os.environ | variables).items() if value}
    shell = ["sh", "-c", f'ulimit {ulimit} && exec "$@"', "sh"] if ulimit else []
    return subprocess.run(
        [*shell, sys.executable, *map(str, words)],
        cwd=cwd,
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def command(*words, **options):
    return python("-m", "paddle_gnn", *words, **options)
