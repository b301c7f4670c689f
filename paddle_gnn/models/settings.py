"""Every keyword that a model takes: its type, limits and meaning. The command line reads it too."""

import math
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from paddle_gnn.errors import InputError, require_choice


class Setting(NamedTuple):
    kind: type
    help: str
    least: float = 0
    below: float = math.inf
    choices: tuple[str, ...] = ()


SETTINGS = {
    "hops": Setting(int, "K, how often features are propagated"),
    "alpha": Setting(float, "the share that a node keeps of its own features", below=1),
    "hidden": Setting(int, "units in each hidden layer", least=1),
    "layers": Setting(int, "layers with weights", least=1),
    "dropout": Setting(float, "share of hidden units dropped in training", below=1),
    "input_dropout": Setting(float, "share of input features dropped in training", below=1),
    "residual": Setting(bool, "add each hidden layer's input to its output"),
    "self_weight": Setting(bool, "give the node itself a weight matrix of its own"),
    "engine": Setting(str, "what aggregates messages", choices=("auto", "fast", "pgl")),
    "batch_size": Setting(int, "nodes in a mini-batch of GCN, with sampled neighbours", least=1),
    "fanout": Setting(int, "neighbours sampled for each node in each layer", least=1),
    "epochs": Setting(int, "passes over the training nodes", least=1),
    "lr": Setting(float, "learning rate", least=1e-12),
    "weight_decay": Setting(float, "L2 strength; by default it falls as labels grow"),
    "optimizer": Setting(str, "a Paddle optimiser", choices=("adamw", "adam", "lbfgs")),
    "patience": Setting(int, "stop after this many epochs without a better validation loss", 1),
    "scaling": Setting(
        str, "of the features", choices=("auto", "row", "tfidf", "standard", "none")
    ),
    "normalize_adjacency": Setting(bool, "scale A + I by the degrees"),
    "class_weight": Setting(str, "make rare classes count as much", choices=("balanced",)),
    "smooth": Setting(bool, "apply Correct and Smooth to the predictions"),
    "calibrate": Setting(bool, "fit a temperature on the validation nodes"),
    "budget": Setting(float, "seconds that auto may search", least=0.1),
    "trials": Setting(int, "candidates that auto tries, in place of a budget", least=2),
    "refit": Setting(bool, "let auto train its final models on the validation labels too"),
    "device": Setting(str, "where Paddle runs", choices=("cpu", "gpu")),
    "seed": Setting(int, "seed of the weights and of dropout"),
}


def check_settings(model: Any) -> None:
    """Refuse a bad keyword of a model, and turn NumPy's numbers into Python's."""
    for field in fields(model):
        name, value = field.name, getattr(model, field.name)
        if value is None and "None" in str(field.type):
            continue
        kind, _, least, below, choices = SETTINGS[name]
        if choices:
            require_choice(name, value, choices)
        elif kind is bool:
            if value not in (True, False):
                raise InputError(f"{name} is {value!r}; give True or False.")
        elif kind is not str and not (
            isinstance(value, Integral if kind is int else Real) and least <= float(value) < below
        ):
            number = "a whole number" if kind is int else "a number"
            limit = f" and below {below:g}" if below < math.inf else ""
            raise InputError(f"{name} is {value!r}; give {number}, at least {least:g}{limit}.")
        setattr(model, name, kind(value))
