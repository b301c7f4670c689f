"""``paddle-gnn inspect``."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from paddle_gnn.cli.data_options import add_data_arguments, load_graph

_LISTED_CLASSES = 20
_OF_EDGES = ("edges", "degree", "neighbours")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from paddle_gnn.summary import summarize

    summary = summarize(load_graph(args))
    print(json.dumps(summary) if args.json else format_summary(summary))


def format_summary(summary: dict[str, Any]) -> str:
    from paddle_gnn._runtime.memory import format_size

    kind = "directed" if summary["directed"] else "undirected"
    kind += ", weighted" * summary["weighted"]
    needs = (f"{name.upper()} {format_size(n)}" for name, n in summary["training_memory"].items())
    rows = {
        "nodes": "{nodes:,} ({isolated_nodes:,} isolated)".format(**summary),
        "edges": f"{summary['edges']:,} ({kind})",
        "degree": "mean {mean_degree:.1f}, largest {max_degree:,}".format(**summary),
        "features": _features(summary),
        "classes": _classes(summary),
        "split": "{train:,} train / {val:,} val / {test:,} test ({name})".format(
            **summary["split"]
        ),
        "neighbours": _neighbours(summary["homophily"]),
        "memory": f"to train: {', '.join(needs)}; {format_size(summary['available_memory'])} free",
    }
    if not summary["labelled_nodes"]:
        del rows["split"], rows["neighbours"]
    if schema := summary.get("schema"):
        rows = {name: text for name, text in rows.items() if name not in _OF_EDGES}
        rows["nodes"] = f"{summary['nodes']:,}, the rows of {schema['target']}"
        rows["tables"] = ("\n" + " " * 14).join(_schema(schema))
    return "\n".join([summary["data"], *(f"  {name:<12}{text}" for name, text in rows.items())])


def _schema(schema: dict[str, Any]) -> Iterator[str]:
    """A tree from the target. An arrow points from a column to the table that it names."""
    from paddle_gnn.graph.database import Link, branches

    tables = {each["name"]: each for each in schema["tables"]}
    links = {Link(x["table"], x["column"], x["parent"]): x for x in schema["links"]}

    def facts(name: str) -> str:
        roles = (f", {role} {tables[name][role]}" for role in ("key", "time") if tables[name][role])
        return f"({tables[name]['rows']:,} rows{''.join(roles)})"

    yield f"{schema['target']} {facts(schema['target'])}"
    for depth, link, far, is_new in branches(schema["target"], [*links]):
        arrow = f"{link.column} -> {far}" if far == link.parent else f"<- {far}.{link.column}"
        gaps = (f"; {links[link][gap]:,} {gap}" for gap in ("empty", "missing") if links[link][gap])
        yield f"{'   ' * (depth + 1)}{arrow}{f' {facts(far)}' * is_new}{''.join(gaps)}"


def _features(summary: dict[str, Any]) -> str:
    texts = [f"{name} ({count:,} values)" for name, count in summary["text_columns"].items()]
    if not summary["features"] and not texts:
        return (
            "none of its own"
            if "schema" in summary
            else "none; a model makes some from the structure"
        )
    line = f"{summary['features']:,} numeric"
    if summary["empty_feature_share"]:
        line += f", {100 * summary['empty_feature_share']:.3g}% of cells empty"
    return line + f"; text: {', '.join(texts[:10])}{', ...' * (len(texts) > 10)}" * bool(texts)


def _classes(summary: dict[str, Any]) -> str:
    labelled = summary["labelled_nodes"]
    if not labelled:
        return "none: no node has a label"
    if summary["regression"]:
        return f"none: {labelled:,} nodes have a number, whose fifths count as labels below"
    several = ", several per node" * summary["multilabel"]
    lines = [f"{summary['classes']:,}{several}; {labelled:,} nodes are labelled"]
    counts = sorted(summary["class_counts"].items(), key=lambda item: -item[1])
    width = len(f"{counts[0][1]:,}")
    lines += [f"{n:>{width},} {n / labelled:6.1%}  {name}" for name, n in counts[:_LISTED_CLASSES]]
    if rest := counts[_LISTED_CLASSES:]:
        lines.append(f"and {len(rest):,} more, the smallest with {rest[-1][1]:,} node(s)")
    return ("\n" + " " * 14).join(lines)


def _neighbours(homophily: dict[str, Any] | None) -> str:
    if homophily is None:
        return "no edge joins two labelled nodes"
    share, chance = homophily["share"], homophily["by_chance"]
    edges = "sampled edges" if homophily["sampled"] else "edges"
    line = f"share a label on {share:.1%} of {edges} ({chance:.1%} by chance)"
    is_weak = share - chance < 0.15 * (1 - chance)
    return line + "; averaging over them may not help, so try --model auto" * is_weak
