"""The one training loop. It takes any ``paddle.nn.Layer``, and knows no model."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from paddle_gnn._runtime.buffers import reusing_buffers
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import paddle_threads
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.internals import add_to_gradients
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.weights import get_weights, set_weights
from paddle_gnn.training import one_pass
from paddle_gnn.training.optimizers import Recipe, decayed_weights, make_optimizer
from paddle_gnn.training.pace import Pace
from paddle_gnn.training.targets import Targets

History = dict[str, list[float]]
_JUDGED = 8  # times in a run: each costs about half an epoch
DIVERGED = "Training diverged: the loss is not finite. Lower lr, or let scaling be 'auto'."


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets


# Each call gives the batches of one epoch.
Batches = Callable[[], Iterable[Batch]]
# From some validation nodes' logits and labels to a loss.
Judge = Callable[[np.ndarray, np.ndarray], float]
# From the mean training loss of each epoch so far to whether that is enough.
Stop = Callable[[list[float]], bool]


@paddle.enable_grad()
def train(
    network: paddle.nn.Layer,
    recipe: Recipe,
    batches: Batches,
    watched: dict[str, Batches],
    progress: bool | None = False,
    pace: Pace | None = None,
    judge: Callable[[], float] | None = None,
    stop: Stop | None = None,
) -> tuple[int, History]:
    """Train ``network``; return the number of epochs run, and the curves of ``watched``.

    Each watched part is measured without dropout after every epoch. With ``recipe.patience``
    and a watched ``val``, training stops early and the best weights come back. So do those that
    the ``judge`` finds best, of a few along the way. ``stop`` may end it after any epoch.
    """
    optimizer, decayed = make_optimizer(network, recipe), decayed_weights(network)
    history: History = {f"{part}_{kind}": [] for part in watched for kind in ("loss", "accuracy")}
    best_loss, best_epoch, best_weights = math.inf, 0, None
    epoch, steps, judged_until, pace = 0, 0, 0, pace or Pace()
    began, losses = time.perf_counter(), list[float]()
    network.train()
    with (
        paddle_threads(sum(math.prod(weight.shape) for weight in decayed)),
        reusing_buffers(),
        progress_bar(recipe.epochs, "training", "epoch", progress) as bar,
    ):
        while epoch < recipe.epochs and not (epoch and pace.is_over):
            total, first = 0.0, steps
            for batch in batches():
                start = time.perf_counter()
                done = max(
                    epoch / recipe.epochs, (start - began) / max(pace.deadline - began, 1e-9)
                )
                if recipe.anneal and done > 0.5 and steps:
                    optimizer.set_lr(recipe.lr * (2 * max(1 - done, 0)))
                loss = step(network, optimizer, batch, decayed, recipe)
                total += loss
                if (steps := steps + 1) == 2:  # the first also prepares
                    pace.require_time(time.perf_counter() - start, recipe.epochs)
                if pace.is_over:
                    break
            if not math.isfinite(loss):
                raise InputError(DIVERGED)
            epoch += 1
            bar.update()
            for part, part_batches in watched.items():
                for kind, value in zip(("loss", "accuracy"), _measure(network, part_batches)):
                    history[f"{part}_{kind}"].append(value)
            if recipe.patience is not None and "val" in watched:
                if history["val_loss"][-1] < best_loss:
                    best_loss, best_epoch = history["val_loss"][-1], epoch
                    best_weights = get_weights(network)
                elif epoch - best_epoch >= recipe.patience:
                    break
            is_last = epoch == recipe.epochs or pace.is_over
            if judge and (is_last or int(done * _JUDGED) > judged_until):
                judged_until = int(done * _JUDGED)
                if (judged_loss := judge()) < best_loss:
                    best_loss, best_weights = judged_loss, get_weights(network)
            losses.append(float(total) / (steps - first))
            if stop and stop(losses):
                break
    network.eval()
    optimizer.clear_grad(False)
    if best_weights is not None:
        set_weights(network, best_weights)
    return epoch, history


def step(
    network: paddle.nn.Layer,
    optimizer: paddle.optimizer.Optimizer,
    batch: Batch,
    decayed: list[Tensor],
    recipe: Recipe,
) -> float | Tensor:
    """One update of the weights. It returns the loss."""

    def backward() -> float | Tensor:
        optimizer.clear_grad(False)
        loss: float | Tensor
        if rows := one_pass.tall_inputs(network, batch.inputs):  # the same as below, but faster
            loss = one_pass.backward(network, rows, batch.targets)
        else:
            logits = batch.inputs.through(network)
            loss = batch.targets.backward(logits)  # such as the cross-entropy
        if recipe.l2 and recipe.optimizer != "adamw":  # which decays the weights itself
            add_to_gradients(decayed, recipe.l2)
        return loss

    if recipe.optimizer == "lbfgs":  # its line search asks for the whole objective, several times
        return optimizer.step(lambda: _l2_term(decayed, recipe.l2) + backward())
    loss = backward()
    optimizer.step()
    return loss


def _l2_term(weights: list[Tensor], l2: float) -> Tensor:
    return l2 / 2 * sum((each.detach().square().sum() for each in weights), paddle.zeros([]))


def _measure(network: paddle.nn.Layer, batches: Batches) -> tuple[float, float]:
    """The loss and the task's score, averaged over the batches by their sizes."""
    totals, nodes = np.zeros(2), 0
    for logits, targets in _predictions(network, batches):
        labels, task = targets.labels, targets.task
        figures = targets.loss(logits)[0], task.score(labels, task.decide(logits))
        totals += len(labels) * np.array(figures)
        nodes += len(labels)
    return totals[0].item() / nodes, totals[1].item() / nodes


def judged(network: paddle.nn.Layer, batches: Batches, judge: Judge) -> float:
    pairs = [(logits, targets.labels) for logits, targets in _predictions(network, batches)]
    return judge(*map(np.concatenate, zip(*pairs)))


def _predictions(
    network: paddle.nn.Layer, batches: Batches
) -> Iterator[tuple[np.ndarray, Targets]]:
    network.eval()
    with paddle.no_grad():
        for inputs, targets in batches():
            yield as_array(inputs.through(network)), targets
    network.train()
