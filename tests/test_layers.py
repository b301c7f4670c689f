"""Folders are layers, imports point only downwards, and one module owns Paddle."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import paddle_gnn

PACKAGE = Path(paddle_gnn.__file__).parent
LAYERS = [
    "__main__",
    "cli",
    "bench",
    "__init__",
    "reference",
    "report",
    "summary",
    "catalog",
    "search",
    "models",
    "explain",
    "export",
    "trees",
    "training",
    "nn",
    "io",
    "store",
    "datasets",
    "features",
    "propagation",
    "graph",
    "backend",
    "_runtime",
    "errors",
]
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


@cache
def imports(module):
    """Dotted names: in functions too, for types alone, and in strings."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            name = node.value.removeprefix("paddle_gnn.")
            found |= {f"paddle_gnn.{name}"} if "." in name and name in SOURCES else set()
    return found


def our_imports(module):
    for name in imports(module):
        first, *parts = name.split(".")
        if first == "paddle_gnn":
            prefixes = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
            yield next((prefix for prefix in prefixes if prefix in SOURCES), "__init__")


def test_imports_point_downwards():
    def depth(module):
        return LAYERS.index(module.split(".")[0])

    upwards = [(a, b) for a in SOURCES for b in our_imports(a) if depth(b) < depth(a)]
    assert not upwards


def test_no_modules_import_each_other_in_a_circle():
    order = TopologicalSorter({module: set(our_imports(module)) for module in SOURCES})
    assert set(order.static_order()) == set(SOURCES)


def test_few_files_lie_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 8


def test_only_the_backend_imports_paddle_and_pgl():
    importers = {m for m in SOURCES for n in imports(m) if n.split(".")[0] in ("paddle", "pgl")}
    assert {module for module in importers if not module.startswith("bench.sides")} == {"backend"}


def test_private_paddle_calls_are_in_one_file():
    private = re.compile(r"paddle\.(_[a-zA-Z]|base\b|core\b)|_ivar|get_tensor\(|_optimize_op")
    assert [m for m, path in SOURCES.items() if private.search(path.read_text("utf-8"))] == [
        "nn.internals"
    ]
