"""What every fitted model can do, given that it can compute logits."""

import weakref
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from paddle_gnn import display, metrics, saving
from paddle_gnn.calibration import fit_temperature
from paddle_gnn.errors import InputError, require_choice
from paddle_gnn.files import PathLike
from paddle_gnn.graph import Graph
from paddle_gnn.losses import decide, probabilities
from paddle_gnn.models.settings import check_settings
from paddle_gnn.splits import PARTS
from paddle_gnn.threads import serial_blas
from paddle_gnn.training import DIVERGED

if TYPE_CHECKING:
    from paddle_gnn.explain import Explanation

Self = TypeVar("Self", bound="Classifier")


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ABC):
    """The base of all models.

    Args:
        class_weight: ``"balanced"`` makes rare classes count as much as common ones.
        calibrate: fit a temperature on the validation nodes. It never changes a label.
        seed: the same seed gives the same predictions.

    Attributes after `fit`:
        classes: the class names, in the order of `predict_proba`'s columns.
        history: per-epoch curves, if they were asked for.
        epochs_run, temperature, notes, seconds (for each phase).
    """

    class_weight: str | None = None
    calibrate: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self)
        self.classes: np.ndarray = np.empty(0)
        self.multilabel = False
        self.temperature = 1.0
        self.epochs_run = 0
        self.history: dict[str, list[float]] = {}
        self.seconds: dict[str, float] = {}
        self.notes: list[str] = []
        self.read_options: dict[str, Any] = {}
        # A graph is immutable, so the logits of the latest one hold for as long as it lives.
        self._latest: weakref.WeakKeyDictionary[Graph, np.ndarray] = weakref.WeakKeyDictionary()

    @abstractmethod
    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        """Learn from ``graph``, and return the logits of all its nodes."""

    @abstractmethod
    def _logits(self, graph: Graph) -> np.ndarray: ...

    @abstractmethod
    def _embed(self, graph: Graph, nodes: np.ndarray | None) -> np.ndarray: ...

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Titled lines on what was fitted, with every default filled in."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make an equal, unfitted model."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        changed = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        return f"{type(self).__name__}({', '.join(f'{k}={getattr(self, k)!r}' for k in changed)})"

    def _repr_html_(self) -> str:
        return display.model_html(self)

    def fit(
        self: Self, graph: Graph, *, history: bool | str = False, progress: bool | None = None
    ) -> Self:
        """Train on the graph's training nodes, from scratch.

        Args:
            history: record loss and accuracy after each epoch: True for the training and
                validation nodes, ``"test"`` for the test nodes as well.
            progress: show a bar. By default a terminal or notebook gets one if training is slow.
        """
        _require_graph(graph)
        if not len(graph.split.train):
            raise InputError(
                f"{graph.name} has no labelled training nodes. Name the column that holds the "
                "classes with --label, or pass labels."
            )
        if graph.num_classes < 2:
            raise InputError(
                f"Every label in {graph.name} is {graph.classes[0]}; give two classes."
            )
        self.__post_init__()
        self.classes, self.multilabel = graph.classes, graph.multilabel
        self.read_options = dict(graph.read_options)
        if graph.adjacency.directed:  # a graph from arrays has no options that say so
            self.read_options["directed"] = True
        try:
            with serial_blas():
                self._latest[graph] = logits = self._fit(graph, history, progress)
                if not np.isfinite(logits[graph.split.train[:1000]]).all():
                    raise InputError(DIVERGED)  # in the last step, which the loop does not check
                self._calibrate(graph, logits)
        except BaseException:
            self.__post_init__()  # half a model must not predict
            raise
        return self

    def _calibrate(self, graph: Graph, logits: np.ndarray) -> None:
        if self.calibrate:
            val = graph.split.val
            self.temperature = fit_temperature(logits[val], graph.labels[val])

    def logits(self, graph: Graph) -> np.ndarray:
        """Uncalibrated scores [N, C], to read only."""
        self._require_fitted(graph)
        if graph not in self._latest:
            self._latest.clear()
            with serial_blas():
                self._latest[graph] = self._logits(graph)
        logits = self._latest[graph].view()
        logits.flags.writeable = False
        return logits

    def predict(self, graph: Graph) -> np.ndarray:
        """A label for each node, as the user wrote it; with several labels, 0/1 for each class."""
        chosen = decide(self.logits(graph), self.multilabel)
        return chosen if self.multilabel else self.classes[chosen]

    def predict_proba(self, graph: Graph, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Calibrated probabilities, with a column for each of ``classes``."""
        logits = self.logits(graph)[nodes]
        rows = probabilities(np.atleast_2d(logits), self.multilabel, self.temperature)
        return rows.reshape(logits.shape)

    def embed(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        """A row for each node: the last hidden layer, or the logits of a model that has none."""
        self._require_fitted(graph)
        with serial_blas():
            return self._embed(graph, None if nodes is None else np.asarray(nodes))

    def score(self, graph: Graph, part: str = "test") -> float:
        """Accuracy from 0 to 1 on a part of the split; with several labels per node, micro F1."""
        nodes = self._nodes_of(graph, part)
        chosen = decide(self.logits(graph)[nodes], self.multilabel)
        return metrics.accuracy(self.labels_of(graph, nodes), chosen)

    def evaluate(self, graph: Graph, part: str = "test") -> dict[str, Any]:
        """Accuracy, F1, figures per class, calibration and the majority baseline."""
        nodes = self._nodes_of(graph, part)
        figures = metrics.evaluation(
            self.labels_of(graph, nodes),
            decide(self.logits(graph)[nodes], self.multilabel),
            self.predict_proba(graph, nodes),
            self.classes.tolist(),
            self.labels_of(graph, graph.split.train),
        )
        return display.Evaluation(figures)

    def explain(self, graph: Graph, node: Any, label: Any = None) -> "Explanation":
        """Which neighbours and features gave the node with this id its label, or ``label``."""
        from paddle_gnn.explain import explain

        self._require_fitted(graph)
        return explain(self, graph, node, label)

    def known_nodes(self, graph: Graph) -> np.ndarray:
        """The nodes whose labels a prediction may draw on."""
        return graph.split.train

    def labels_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """The labels of labelled ``nodes`` as positions in our ``classes``, or one past them."""
        labels = np.asarray(graph.labels[nodes])
        if graph.classes is self.classes:
            return labels
        count = len(self.classes)
        position = {str(name): index for index, name in enumerate(self.classes.tolist())}
        ours = np.array([position.get(str(name), count) for name in graph.classes.tolist()], int)
        if not graph.multilabel and not self.multilabel:
            return ours[labels]
        if not self.multilabel:
            raise InputError(f"{graph.name} has several labels per node; the model gives one.")
        matrix = np.zeros((len(nodes), count + 1), np.int8)
        if graph.multilabel:
            matrix[:, ours] = labels
        else:
            matrix[np.arange(len(nodes)), ours[labels]] = 1
        return matrix[:, :count]

    def _nodes_of(self, graph: Graph, part: str) -> np.ndarray:
        self._require_fitted(graph)
        require_choice("part", part, PARTS)
        nodes = getattr(graph.split, part)
        if not len(nodes):
            raise InputError(f"{graph.name} has no labelled {part} nodes to score.")
        return nodes

    def _require_fitted(self, graph: Graph | None = None) -> None:
        if not len(self.classes):
            raise InputError(f"This {type(self).__name__} is not trained yet. Call fit(graph).")
        if graph is not None:
            _require_graph(graph)

    def save(self, folder: PathLike) -> None:
        """Write a folder that `pg.load_model` opens. Only an earlier model is ever replaced."""
        self._require_fitted()
        saving.save(folder, self.state())

    def export(self, folder: PathLike) -> None:
        """Write a program for ``paddle.inference``, which runs without this package."""
        from paddle_gnn.export.folder import export_model

        self._require_fitted()
        export_model(self, folder)

    def state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "settings": self.settings,
            "classes": self.classes.tolist(),
            **{name: getattr(self, name) for name in _SAVED},
            **self._state(),
        }

    @classmethod
    def from_state(cls: type[Self], state: dict[str, Any]) -> Self:
        model = cls(**state["settings"])
        model.classes = np.array(state["classes"])
        for name in _SAVED:
            setattr(model, name, state[name])
        model._restore(state)
        return model


_SAVED = ("multilabel", "temperature", "epochs_run", "history", "notes", "read_options")


def _require_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise InputError(f"A model takes a Graph, not a {type(graph).__name__}. Use pg.load.")
