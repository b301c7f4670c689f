"""The one training loop. It knows batches and a network, and never which model it serves."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paddle_gnn._runtime.buffers import reusing_buffers
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import paddle_threads
from paddle_gnn.backend import as_array, as_tensor, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.nn.layers import Network
from paddle_gnn.training.losses import Targets, decide
from paddle_gnn.training.metrics import accuracy
from paddle_gnn.training.optimizers import Recipe, add_l2_gradient, make_optimizer

History = dict[str, list[float]]
DIVERGED = "Training diverged: the loss is not finite. Lower lr, or let scaling be 'auto'."


class Batch(NamedTuple):
    inputs: Any
    targets: Targets


Batches = Callable[[], Iterable[Batch]]


@paddle.enable_grad()
def train(
    network: Network,
    recipe: Recipe,
    batches: Batches,
    watched: dict[str, Batches],
    progress: bool | None = False,
    deadline: float = math.inf,
) -> tuple[int, History]:
    """Train ``network``; return the number of epochs run, and the curves of ``watched``.

    Each watched part is measured without dropout after every epoch. With ``recipe.patience``
    and a watched ``val``, training stops early and the best weights come back. No epoch but the
    first begins after ``deadline``, a reading of `time.perf_counter`.
    """
    optimizer = make_optimizer(network, recipe)
    history: History = {f"{part}_{kind}": [] for part in watched for kind in ("loss", "accuracy")}
    best_loss, best_epoch, best_weights = math.inf, 0, None
    epoch = 0
    network.train()
    with (
        paddle_threads(sum(math.prod(matrix.shape) for matrix in network.matrices)),
        reusing_buffers(),
        progress_bar(recipe.epochs, "training", "epoch", progress) as bar,
    ):
        while epoch < recipe.epochs and (not epoch or time.perf_counter() < deadline):
            if recipe.anneal and 2 * epoch > recipe.epochs:
                optimizer.set_lr(recipe.lr * (2 * (1 - epoch / recipe.epochs)))
            for batch in batches():
                _step(network, optimizer, recipe, batch)
            epoch += 1
            bar.update()
            for part, part_batches in watched.items():
                for kind, value in zip(("loss", "accuracy"), _measure(network, part_batches)):
                    history[f"{part}_{kind}"].append(value)
            if recipe.patience is not None and "val" in watched:
                if history["val_loss"][-1] < best_loss:
                    best_loss, best_epoch = history["val_loss"][-1], epoch
                    best_weights = network.weights()
                elif epoch - best_epoch >= recipe.patience:
                    break
    network.eval()
    optimizer.clear_grad(False)
    if best_weights is not None:
        network.set_weights(best_weights)
    return epoch, history


def _step(network: Network, optimizer: Any, recipe: Recipe, batch: Batch) -> None:
    backward = partial(_backward, network, optimizer, recipe, batch)
    if recipe.optimizer == "lbfgs":
        optimizer.step(lambda: paddle.full([], backward() + _l2_term(network, recipe)))
    elif math.isfinite(backward()):
        optimizer.step()
    else:
        raise InputError(DIVERGED)


def _backward(network: Network, optimizer: Any, recipe: Recipe, batch: Batch) -> float:
    optimizer.clear_grad(False)
    logits = network.forward(batch.inputs)
    loss, gradient = batch.targets.loss(as_array(logits))
    logits.backward(as_tensor(gradient))
    if recipe.optimizer != "adamw" and recipe.l2:
        add_l2_gradient(network, recipe.l2)
    return loss


def _l2_term(network: Network, recipe: Recipe) -> float:
    squares = (np.square(as_array(weight), dtype=float).sum() for weight in network.matrices)
    return recipe.l2 / 2 * float(sum(squares))


def _measure(network: Network, batches: Batches) -> tuple[float, float]:
    """Loss and accuracy, averaged over the batches by their sizes."""
    network.eval()
    totals, nodes = np.zeros(2), 0
    with paddle.no_grad():
        for inputs, targets in batches():
            logits, labels = as_array(network(inputs)), targets.labels
            right = accuracy(labels, decide(logits, labels.ndim == 2))
            totals += len(labels) * np.array([targets.loss(logits)[0], right])
            nodes += len(labels)
    network.train()
    return totals[0].item() / nodes, totals[1].item() / nodes
