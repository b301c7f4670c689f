"""The options with which every command names its graph."""

import argparse
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.options import CHOICES

if TYPE_CHECKING:
    from paddle_gnn.graph import Graph


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given_options(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those options that the command line gives."""
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _yes_or_no(text: str) -> bool:
    if text not in ("yes", "no"):
        raise argparse.ArgumentTypeError("choose yes or no")
    return text == "yes"


def _value(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


# Each is the keyword of `pg.load` with that name.
_GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "data": {
        "nodes": _value(
            "FILE", "a table with a row per node: id, label, features", action="append"
        ),
        "edges": _value(
            "FILE", "a table with a row per edge: source, target, weight", action="append"
        ),
        "features": _value("FILE", "a table with ids, .npy, .npz, or JSON index lists"),
        "directed": {"action": "store_true", "help": "send messages from source to target only"},
        "repeats": {
            "choices": CHOICES["repeats"],
            "help": "the weight of an edge that is listed again (default: max)",
        },
        "unknown_nodes": {
            "choices": CHOICES["unknown_nodes"],
            "help": "what to do with an edge to an id that is not a node (default: error)",
        },
    },
    "columns, where their names are not the usual ones": {
        "id": _value("COL", "the nodes' ids"),
        "label": _value("COL", "the class or number; several 0/1 columns, with commas; or none"),
        "source": _value("COL", "where an edge starts"),
        "target": _value("COL", "where an edge ends"),
        "weight": _value("COL", "the edges' weights, or none"),
        "feature_columns": _value("COLS", "use only these, such as age,word_*; or none"),
        "drop_columns": _value("COLS", "leave these out"),
        "text_columns": _value("COLS", "take these numbers as categories"),
    },
    "linked tables, whose columns are written TABLE.COLUMN": {
        "link": _value("COL=TABLE", "the table that a column refers to, or none", action="append"),
        "time": _value(
            "COL", "what dates the rows, so that none sees a later one; or none", action="append"
        ),
        "label_delay": _value("DAYS", "how long after its time a label is known", type=float),
    },
    "split": {
        "split": _value("COL", "a column of train, val and test; or none"),
        "split_index": _value("N", "which of several stored splits, from 0", type=int),
        "train_size": _value("SIZE", "draw a split: a share, or nodes per class", type=float),
        "val_size": _value("SIZE", "likewise (default: half of the rest)", type=float),
        "split_seed": _value("N", "the seed of a drawn split (default: 0)", type=int),
    },
    "a store on disk": {
        "memory": _value("SIZE", "the most memory to use, such as 8G (default: what is available)"),
        "scheduler": _value("ADDRESS", "propagate on the workers of this Dask scheduler"),
        "scratch": _value("DIR", "where to keep blocks meanwhile (default: in the store)"),
    },
    "where a file leaves it unclear": {
        "task": {"choices": CHOICES["task"], "help": "predict a class or a number"},
        "label_separator": _value("TEXT", "what parts several labels in one cell"),
        "unlabelled": _value("MARKS", "what stands for no label, with commas; or none"),
        "first_id": _value("0|1", "the id of the first row, where rows have none", type=int),
        "same_ids": {"action": "store_true", "help": "both ends of an edge are one kind of node"},
        "feature_rows": {
            "choices": CHOICES["feature_rows"],
            "help": "whether a matrix's rows follow the node table's order or the ids",
        },
        "header": _value("yes|no", "whether tables begin with column names", type=_yes_or_no),
        "decimal": _value("MARK", "the decimal mark: . or ,"),
        "date_order": {"choices": CHOICES["date_order"], "help": "of dates such as 03/04/2021"},
        "encoding": _value("NAME", "such as utf-8, gbk or big5"),
        "node_sheet": _value("NAME", "a workbook's sheet of nodes"),
        "edge_sheet": _value("NAME", "a workbook's sheet of edges"),
    },
}


class _Once(argparse.Action):
    """argparse would pass over all but the last value of an option."""

    def __call__(self, parser: Any, args: Any, value: Any, option: str | None = None) -> None:
        earlier = vars(args).setdefault("given", {}).setdefault(self.dest, value)
        if earlier != value:
            raise InputError(f"{option} is given twice, as {earlier} and {value}. Give it once.")
        setattr(args, self.dest, value)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.register("action", None, _Once)
    parser.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help="a built-in name such as cora, a file, a folder or a database",
    )
    for title, options in _GROUPS.items():
        group = parser.add_argument_group(title)
        for name, settings in options.items():
            group.add_argument(flag(name), default=None, **settings)


def data_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `pg.load` that the command line gives."""
    return given_options(args, (name for options in _GROUPS.values() for name in options))


def load_graph(
    args: argparse.Namespace,
    default: str | None = None,
    roles_hint: Mapping[str, Any] | None = None,
) -> "Graph":
    """The graph that the options name, or else ``default``. Its notes are printed."""
    from paddle_gnn.io.loading import load

    keywords = data_keywords(args)
    unnamed = args.data is None and not {"nodes", "edges", "features"} & keywords.keys()
    return load(default if unnamed else args.data, **keywords, roles_hint=roles_hint)
