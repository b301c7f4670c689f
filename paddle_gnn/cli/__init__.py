"""The ``paddle-gnn`` command.

Each command is a module with ``add_arguments(parser)`` and ``run(args)``. It imports heavy
packages inside ``run``, so that ``--help`` answers at once.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from paddle_gnn._runtime.version import __version__
from paddle_gnn.cli.interrupts import run_interruptibly
from paddle_gnn.errors import InputError

COMMANDS = {
    "train": "train a model and report how good it is",
    "predict": "label the nodes of a graph with a saved model",
    "evaluate": "judge a saved model on later labels",
    "inspect": "describe a graph before training on it",
    "explain": "say which neighbours and features led to a prediction",
    "convert": "write a graph as a store on disk, in bounded memory",
    "generate": "write a seeded graph of any size",
    "export": "write a model in Paddle's inference format",
    "bench": "time this package beside PyTorch, PyG, DGL and stock PGL",
    "install-pgl": "build and install PGL where it has no wheel",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle-gnn", description="Label the nodes of a graph, on PaddlePaddle."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Under a notebook's `%run`, or in a caller's own program, the process is not ours to change.
    is_program = argv is None and sys.orig_argv[1 - len(sys.argv) :] == sys.argv[1:]
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if is_program and sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        _restart_in_utf8()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run_interruptibly(lambda: _run(words))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    except Exception as error:
        print(f"error: {_message(error)}", file=sys.stderr)
        return 2
    finally:
        if is_program:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # only Python's own exit is left
    return 0


def _run(argv: list[str]) -> None:
    parser = build_parser(argv[0])
    args, rest = parser.parse_known_args(argv)
    # Before Python 3.12, argparse misses DATA where an option stands between it and MODEL_DIR.
    if rest and not rest[0].startswith("-") and getattr(args, "data", "") is None:
        args.data = rest.pop(0)
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.argv = argv
    from paddle_gnn._runtime.threads import thread_count

    thread_count()  # a bad setting shows now, and not only once a job is large enough for threads
    args.run(args)


def _restart_in_utf8() -> None:
    """Under an ASCII locale, Python can spell neither other paths nor other arguments."""
    os.environ.setdefault("PYTHONIOENCODING", "ascii")
    os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _message(error: Exception) -> str:
    """What to tell the user. An error that is not theirs to mend is raised again."""
    from paddle_gnn._runtime.memory import is_out_of_memory, out_of_memory_advice

    if not isinstance(error, InputError) and is_out_of_memory(error):
        return out_of_memory_advice()
    if isinstance(error, InputError | OSError):
        return str(error)
    raise error
