"""Growing a `Forest` with LightGBM (Ke et al. 2017)."""

import math
import os
import time
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import thread_count
from paddle_gnn.errors import InputError
from paddle_gnn.training.pace import Pace
from paddle_gnn.training.targets import Targets
from paddle_gnn.training.tasks import Multiclass, Multilabel
from paddle_gnn.trees.forest import Forest

_DEEPEST = 10  # an exported program takes a step for each level
_CELLS_FOR_A_THREAD = 500_000
_LEAST_GAIN = 1e-3  # of the first loss; on easy data it would otherwise fall without end
_MOST_TRIED = 100  # columns, by each tree
_PATIENCE = 2.5  # rounds without a better validation loss, times the rate


class Examples(NamedTuple):
    table: np.ndarray
    targets: Targets


class Growth(NamedTuple):
    rounds: int
    lr: float
    leaves: int
    random_splits: bool
    seed: int


def grow(
    train: Examples, val: Examples | None, growth: Growth, pace: Pace, progress: bool | None
) -> Forest:
    """With ``val``, it stops once that no longer gains, and keeps the best round."""
    boosters, heads = _boosters(train, val, growth)
    best_loss, best_round, start = math.inf, 1, time.perf_counter()
    with progress_bar(growth.rounds, "boosting", "round", progress) as bar:
        for done in range(1, growth.rounds + 1):
            finished = [each.update() for each in boosters]
            loss = sum(each.eval_valid()[0][2] for each in boosters) if val else -done
            if done == 1:
                least_gain = _LEAST_GAIN * loss
            if loss < best_loss - least_gain:
                best_loss, best_round = loss, done
            bar.update()
            if done == 2:
                pace.require_time((time.perf_counter() - start) / 2, growth.rounds)
            if all(finished) or (done - best_round) * growth.lr > _PATIENCE or pace.is_over:
                break
    texts = [each.model_to_string(best_round).split("\nTree=")[1:] for each in boosters]
    # A booster that could split no further has fewer rounds than the others.
    longest = max(map(len, texts))
    texts = [each + ["leaf_value=0"] * (longest - len(each)) for each in texts]
    return _forest([tree for trees in zip(*texts) for tree in trees], heads)


def _import_lightgbm() -> Any:
    """OpenMP's threads would spin as they wait, which on a busy machine takes 100 times as long."""
    is_ours = "OMP_WAIT_POLICY" not in os.environ
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    try:
        return import_module("lightgbm")
    except OSError as error:
        raise InputError(f"LightGBM cannot start: {error}. Install OpenMP's library.") from error
    finally:
        if is_ours:
            os.environ.pop("OMP_WAIT_POLICY", None)


def _boosters(train: Examples, val: Examples | None, growth: Growth) -> tuple[list, np.ndarray]:
    """One, or one for each of several labels; and the `Forest.heads` that go with them."""
    lightgbm = _import_lightgbm()
    task, heads = train.targets.task, np.eye(train.targets.task.outputs, dtype=np.float32)
    settings: dict[str, Any] = {
        "objective": "binary" if isinstance(task, Multilabel | Multiclass) else "l2",
        "learning_rate": growth.lr,
        "num_leaves": growth.leaves,
        "extra_trees": growth.random_splits,
        "seed": growth.seed % 2**31,
        "max_depth": _DEEPEST,
        "min_data_in_leaf": int(np.clip(len(train.table) // 50, 1, 20)),
        "min_data_in_bin": 1,
        "feature_fraction": min(0.5, _MOST_TRIED / train.table.shape[1]),
        "lambda_l2": 3,
        "max_bin": 63,
        "bin_construct_sample_cnt": 20_000,
        "feature_pre_filter": False,
        "num_threads": min(thread_count(), 1 + train.table.size // _CELLS_FOR_A_THREAD),
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    if isinstance(task, Multiclass) and task.outputs > 2:
        settings |= {"objective": "multiclass", "num_class": task.outputs}
    elif isinstance(task, Multiclass):
        heads = np.array([[-0.5, 0.5]], np.float32)

    def data(examples: Examples, column: int, reference: Any = None) -> Any:
        labels, class_weights = examples.targets.labels, examples.targets.class_weights
        weights = None if class_weights is None else task.loss_weights(labels, class_weights)
        return lightgbm.Dataset(
            examples.table,
            labels if isinstance(task, Multiclass) else task.indicators(labels)[:, column].copy(),
            reference,
            None if weights is None else weights[:, column].copy(),
            params=settings,
        )

    boosters, first = [], None
    for column in range(task.outputs if isinstance(task, Multilabel) else 1):
        rows = data(train, column, first)
        first = first or rows  # the others share its bins
        boosters.append(lightgbm.Booster(settings, rows))
        if val is not None:
            boosters[-1].add_valid(data(val, column, rows), "val")
    return boosters, heads


def _forest(trees: list[str], heads: np.ndarray) -> Forest:
    """From LightGBM's text. It numbers a tree's splits from 0 up, and its leaves from -1 down."""
    columns, thresholds, children, values, roots = [], [], [], [], [0]
    for tree in trees:
        lines = tree.partition("\n\n")[0].splitlines()
        fields = {name: text.split() for name, _, text in (each.partition("=") for each in lines)}
        splits, leaves = len(fields.get("threshold", ())), len(fields["leaf_value"])
        columns += fields.get("split_feature", []) + ["0"] * leaves
        thresholds += fields.get("threshold", []) + ["0"] * leaves
        values += fields.get("internal_value", [])[:splits] + fields["leaf_value"]
        below = np.array([fields.get(f"{side}_child", []) for side in ("left", "right")], int).T
        own = np.arange(splits, splits + leaves)[:, None].repeat(2, axis=1)
        children.append(roots[-1] + np.vstack([np.where(below < 0, splits + ~below, below), own]))
        roots.append(roots[-1] + splits + leaves)
    return Forest(
        np.array(columns, np.int32),
        np.array(thresholds, np.float32),
        np.vstack(children).astype(np.int32),
        np.array(values, np.float32),
        np.array(roots[:-1], np.int32),
        heads,
    )
