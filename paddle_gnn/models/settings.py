"""Every keyword that a model takes: its type, limits and meaning. The command line reads it too."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from paddle_gnn._runtime.limits import MOST_HOPS, MOST_LAYERS, MOST_NODES
from paddle_gnn.errors import InputError, require_choice

if TYPE_CHECKING:
    from paddle_gnn.graph import Graph


class Setting(NamedTuple):
    kind: type
    help: str
    least: float = 0
    below: float = math.inf
    choices: tuple[str, ...] = ()
    most: float = 1_000_000


_SMALLEST_BATCH = 4
SETTINGS = {
    "hops": Setting(int, "K, how often features are propagated", most=MOST_HOPS),
    "alpha": Setting(float, "the share that a node keeps of its own features", below=1),
    "hidden": Setting(int, "units in each hidden layer", least=1),
    "layers": Setting(int, "layers with weights", least=1, most=MOST_LAYERS),
    "dropout": Setting(float, "share of hidden units dropped in training", below=1),
    "input_dropout": Setting(float, "share of input features dropped in training", below=1),
    "heads": Setting(int, "attention heads that share a hidden layer of GAT", least=1),
    "attention_dropout": Setting(float, "share of GAT's messages dropped in training", below=1),
    "norm": Setting(str, "normalise each hidden layer", choices=("layer", "batch")),
    "residual": Setting(bool, "add each layer's input to its output"),
    "self_weight": Setting(bool, "give the node itself a weight matrix of its own"),
    "neighbour_labels": Setting(bool, "also read the known labels around a node"),
    "leaves": Setting(int, "leaves of each tree", least=2, most=1024),
    "random_splits": Setting(bool, "let trees try one random threshold in each column"),
    "max_rows": Setting(int, "training nodes that trees sample at most", least=1, most=MOST_NODES),
    "engine": Setting(str, "what aggregates messages", choices=("auto", "fast", "pgl")),
    "sampler": Setting(
        str,
        "how mini-batches are drawn",
        choices=("neighbor", "fastgcn", "vrgcn", "cluster", "saint"),
    ),
    "batch_size": Setting(int, "training nodes in a mini-batch", least=1, most=MOST_NODES),
    "fanout": Setting(int, "neighbours sampled for each node in each layer", least=1),
    "controller": Setting(str, "the folder of an L2GCN, whose controller is used again"),
    "epochs": Setting(int, "passes over the training nodes, or rounds of boosting", least=1),
    "lr": Setting(float, "learning rate", least=1e-12, most=1e30),
    "weight_decay": Setting(float, "L2 strength; by default it falls as labels grow"),
    "optimizer": Setting(str, "a Paddle optimiser", choices=("adamw", "adam", "lbfgs")),
    "patience": Setting(int, "stop after this many epochs without a better validation loss", 1),
    "scaling": Setting(
        str, "of the features", choices=("auto", "row", "tfidf", "standard", "none")
    ),
    "structure": Setting(bool, "add degrees and node identities to the features"),
    "weigh_edge_kinds": Setting(bool, "weigh each kind of edge by how often its ends agree"),
    "text_model": Setting(str, "a pretrained ONNX text model: its name on the Hub, or a folder"),
    "normalize_adjacency": Setting(bool, "scale A + I by the degrees"),
    "class_weight": Setting(str, "make rare classes count as much", choices=("balanced",)),
    "metric": Setting(
        str,
        "what models are chosen and reported by (default: what suits the labels)",
        choices=("accuracy", "macro_f1", "average_precision", "roc_auc", "r2", "mae"),
    ),
    "precision": Setting(float, "the share of flagged nodes that should be cases", 0.001, most=1),
    "recall": Setting(float, "the share of cases that should be flagged", 0.001, most=1),
    "smooth": Setting(bool, "apply Correct and Smooth to the predictions"),
    "calibrate": Setting(bool, "fit the probabilities to the validation nodes"),
    "budget": Setting(float, "seconds that auto may search", least=0.1),
    "trials": Setting(int, "candidates that auto tries, in place of a budget", least=2),
    "refit": Setting(bool, "let auto train its final models on the validation labels too"),
    "device": Setting(str, "where Paddle runs", choices=("cpu", "gpu")),
    "seed": Setting(int, "seed of the weights and of dropout", most=2**128),
}

# The keywords that all models take. They leave the choice of model open.
COMMON = {
    "class_weight",
    "calibrate",
    "metric",
    "precision",
    "recall",
    "text_model",
    "device",
    "seed",
}


class Configured(Protocol):
    """A model: a dataclass whose fields are its keywords."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def settings(self) -> dict[str, Any]: ...


def check_settings(model: Configured) -> None:
    """Refuse a bad keyword of a model, and turn NumPy's numbers into Python's."""
    for field in fields(model):
        name, value = field.name, getattr(model, field.name)
        if name not in (*SETTINGS, "build") or (value is None and "None" in str(field.type)):
            continue
        if name == "build":
            if not callable(value) or hasattr(type(value), "sublayers"):
                raise InputError("build must be a function or a class, such as Custom(Net).")
            continue
        kind, _, least, below, choices, most = SETTINGS[name]
        if choices:
            require_choice(name, value, choices)
        elif kind is bool:
            if value not in (True, False):
                raise InputError(f"{name} is {value!r}; give True or False.")
        elif kind is not str and not (_is_number(value, kind) and least <= value < below):
            number = "a whole number" if kind is int else "a number"
            limit = f" and below {below:g}" if below < math.inf else ""
            raise InputError(f"{name} is {value!r}; give {number}, at least {least:g}{limit}.")
        elif kind is not str and value > most:
            raise InputError(f"{name} is {value!r}, and the limit is {most:,}.")
        setattr(model, name, kind(value))
    settings = model.settings
    _refuse(model, _idle(type(model), settings))
    if settings.get("norm") == "batch" and (settings["batch_size"] or math.inf) < _SMALLEST_BATCH:
        raise InputError(
            f"Batch normalisation over so few nodes erases their classes. Give a batch_size of "
            f"{_SMALLEST_BATCH} or more, or norm='layer'."
        )
    if "heads" in settings and settings["sampler"] in ("fastgcn", "vrgcn", "saint"):
        raise InputError(
            f"{settings['sampler']} estimates a sum with fixed weights, and GAT's are learned. "
            "Choose the sampler neighbor or cluster."
        )
    if settings.get("sampler") == "vrgcn" and settings["neighbour_labels"]:
        raise InputError(
            "vrgcn's history would show a node its own label. Leave out neighbour_labels."
        )
    if settings.get("precision") and settings.get("recall"):
        raise InputError("One threshold cannot fix both precision and recall. Give one of them.")
    if "leaves" in settings and settings["hops"] > 2:
        raise InputError(f"hops is {settings['hops']}, and trees read 2 at most.")
    if settings.get("hidden", 0) % settings.get("heads", 1):
        raise InputError(
            "hidden is {hidden}, which {heads} heads cannot share equally. It counts the units of "
            "all heads together.".format(**settings)
        )


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, Integral if kind is int else Real)


def check_settings_suit(model: Configured, graph: "Graph") -> None:
    """Refuse a keyword that has no effect on this graph."""
    if not len(graph.split.val):
        reason = f"as {graph.name} has no validation nodes (--val-size draws some)"
        _refuse(model, ((name, reason) for name in ("patience", "refit", "precision", "recall")))
    if graph.edge_kinds is None or graph.adjacency.weights is not None:
        _refuse(
            model,
            [("weigh_edge_kinds", "without kinds of edge, or beside weights or summed repeats")],
        )
    if graph.database:
        idle = ["smooth", "structure", "alpha", "normalize_adjacency", "weigh_edge_kinds"]
        idle += ["hops"] * bool(model.settings.get("hops"))
        _refuse(model, ((name, "on linked tables, whose paths are features") for name in idle))
    if graph.regression:
        _refuse(model, ((name, "in regression") for name in ("class_weight", "smooth")))
    if not graph.num_features and model.settings.get("scaling") == "standard":
        _refuse(model, [("scaling", f"as {graph.name} has no numeric features")])


def effective(kind: type, settings: Mapping[str, Any]) -> dict[str, Any]:
    """``settings`` without those that have no effect."""
    idle = dict(_idle(kind, _defaults(kind) | dict(settings)))
    return {name: value for name, value in settings.items() if name not in idle}


def _idle(kind: type, settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The keywords that the others leave without effect, and why."""
    if settings.get("layers") == 1 and kind.__name__ not in ("LGCN", "L2GCN"):
        for name in ("hidden", "dropout", "norm", "heads", "neighbour_labels"):
            yield name, "with one layer (layers=2 adds one)"
    if settings.get("hops") == 0:
        yield from (
            (name, "with hops=0") for name in ("alpha", "normalize_adjacency", "neighbour_labels")
        )
    if kind.__name__ == "Trees":
        yield "device", "on trees, which run on the CPU"
    if kind.__name__ == "MLP":
        yield "normalize_adjacency", "in an MLP, which does not propagate"
    if settings.get("optimizer") == "lbfgs":
        yield from (
            (name, "with lbfgs, which takes no mini-batches") for name in ("fanout", "sampler")
        )
    if settings.get("sampler") in ("cluster", "saint"):
        yield "fanout", "on a sampler of subgraphs"
    if settings.get("trials") is not None:
        yield "budget", "beside trials, which takes its place"


def _refuse(model: Configured, idle: Iterable[tuple[str, str]]) -> None:
    """A default is harmless, since it cannot be told from a keyword that was not given."""
    for name, reason in idle:
        if (value := getattr(model, name, None)) != getattr(type(model), name, None):
            raise InputError(f"{name} is {value!r}, but has no effect {reason}. Leave it out.")


def _defaults(kind: type) -> dict[str, Any]:
    return {field.name: field.default for field in fields(kind)}
