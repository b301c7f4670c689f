"""Any model as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split, stratified_split
from paddle_gnn.models.model import Model, require_graph
from paddle_gnn.models.sgc import SGC

_TRAINING_SHARE = 0.8


class NodeClassifier(ClassifierMixin, BaseEstimator):
    """For ``cross_val_score``, ``GridSearchCV`` and the like. X is a column of node numbers.

    Every fit sees the features and edges of the whole ``graph``, and no labels but ``y``.

    Args:
        model: by default `SGC`. Its keywords are reached as ``model__hops`` and so on. If it needs
            validation nodes, as for ``patience``, a fifth of X serves.

    Attributes after `fit`:
        model_, graph_: the fitted model, and the graph with the labels that it was given.
        classes_: in the order of `predict_proba`'s columns.
    """

    def __init__(self, graph: Graph, model: Model | None = None) -> None:
        self.graph, self.model = graph, model

    def set_params(self, **params: Any) -> "NodeClassifier":
        if self.model is None and any(name.startswith("model__") for name in params):
            self.model = SGC()
        return super().set_params(**params)

    def fit(self, X: Any, y: Any) -> "NodeClassifier":
        require_graph(self.graph)
        nodes, y = self._nodes(X), np.asarray(y)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        if y.shape[:1] != nodes.shape:
            raise InputError(f"y must have a label, or a row of 0 and 1, for {len(nodes):,} nodes.")
        if pd.isna(y).any():
            raise InputError("y has an empty label. Leave unlabelled nodes out of X.")
        if (kind := type_of_target(y)) not in ("binary", "multiclass", "multilabel-indicator"):
            raise InputError(f"y must hold classes, or rows of 0 and 1, and is {kind}.")
        classes, codes = (
            np.unique(y, return_inverse=True) if y.ndim == 1 else (np.r_[: len(y.T)], y)
        )
        shape = self.graph.num_nodes, *y.shape[1:]
        labels = np.full(shape, -1, np.int32 if y.ndim == 1 else np.int8)
        labels[nodes] = codes
        if not np.array_equal(labels[nodes], codes):
            raise InputError("X has a node twice, with different labels. Keep one.")

        model = SGC() if self.model is None else clone(self.model)
        train = np.unique(nodes)
        if model.settings.get("patience") or model.settings.get("refit"):
            train = stratified_split(labels, _TRAINING_SHARE).train
        split = Split(train, np.setdiff1d(nodes, train), nodes[:0])
        self.graph_ = replace(self.graph, labels=labels, classes=classes, split=split)
        self.model_ = model.fit(self.graph_, progress=False)
        self.classes_ = classes if y.ndim == 2 else self.model_.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        task = self.model_.task
        chosen = self.model_.decide(self.model_.logits(self.graph_)[self._nodes(X)])
        if self.graph_.multilabel:
            return self._like_y(task.indicators(chosen).astype(int))
        return self.classes_[chosen]

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        probabilities = self.model_.predict_proba(self.graph_, self._nodes(X))
        return self._like_y(probabilities) if self.graph_.multilabel else probabilities

    def _like_y(self, columns: np.ndarray) -> np.ndarray:
        """With zeros for the classes that no training node had."""
        every = np.zeros((len(columns), len(self.classes_)), columns.dtype)
        every[:, self.model_.classes] = columns
        return every

    def _nodes(self, X: Any) -> np.ndarray:
        nodes, count = np.asarray(X), self.graph.num_nodes
        nodes = nodes[:, 0] if nodes.shape[1:] == (1,) else nodes
        is_numbers = nodes.ndim == 1 and len(nodes) and nodes.dtype.kind in "iuf"
        if not (is_numbers and np.all((nodes >= 0) & (nodes < count) & (nodes % 1 == 0))):
            raise InputError(
                f"X must be one column of node numbers from 0 to {count - 1}, such as "
                "graph.split.train[:, None]. The features come from the graph."
            )
        return nodes.astype(np.int64)
