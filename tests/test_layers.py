"""Imports point only downwards, and one module owns Paddle."""

import ast
from functools import cache
from pathlib import Path

import paddle_gnn

PACKAGE = Path(paddle_gnn.__file__).parent
# From the top. A module may import from its own layer and from those below.
LAYERS = [
    "__main__ cli bench",
    "search explain explanation attribution report export catalog predictions",
    "models",
    "training saving nn backend",
    "loading preprocessing summary readers datasets store install_pgl",
    "features propagation smoothing calibration losses footprint",
    "graph builder edges columns adjacency adjacency_kernels labels splits metrics",
    "__init__ errors files mapped memory buffers threads progress display "
    "limits spelling precision tags environment cgroups",
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
# `model.explain` and `model.export` hand over to the layer above when they are called.
METHODS = {("models/classifier.py", "explain"), ("models/classifier.py", "export")}


def imported(node, deferred=False):
    """Dotted names, each with whether it waits for a call. Imports for types alone do not count."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, deferred) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "imports are absolute"
        yield from ((f"{node.module}.{alias.name}", deferred) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child, deferred or isinstance(node, ast.FunctionDef))


@cache
def imports():
    return [
        (path.relative_to(PACKAGE).as_posix(), name.split("."), deferred)
        for path in PACKAGE.rglob("*.py")
        for name, deferred in imported(ast.parse(path.read_bytes()))
    ]


def depth(module):
    name = module.split("/")[0].removesuffix(".py")
    assert name in DEPTH, f"give {name} a place in LAYERS"
    return DEPTH[name]


def test_imports_point_downwards():
    upwards = [
        (file, ".".join(name))
        for file, name, deferred in imports()
        if name[0] == "paddle_gnn"
        and name[1:] not in ([], ["__version__"])
        and depth(name[1]) < depth(file)
        and not (deferred and (file, name[1]) in METHODS)
    ]
    assert not upwards


def test_only_the_backend_imports_paddle_and_pgl():
    importers = {file for file, name, _ in imports() if name[0] in ("paddle", "pgl")}
    assert {file for file in importers if not file.startswith("bench/sides/")} == {"backend.py"}
