"""What every model can do, given that it can compute logits."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from paddle_gnn._runtime.buffers import read_only
from paddle_gnn._runtime.files import PathLike
from paddle_gnn._runtime.markup import facts, listed
from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn.errors import InputError, notify, require_choice
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import distinct
from paddle_gnn.graph.extended import Extended
from paddle_gnn.graph.splits import PARTS, Split
from paddle_gnn.models import display, saving
from paddle_gnn.models.keywords import Keywords
from paddle_gnn.models.provenance import held_out
from paddle_gnn.models.provenance.record import Provenance
from paddle_gnn.models.settings import check_settings, check_settings_suit, effective
from paddle_gnn.training import metrics
from paddle_gnn.training.calibration import (
    Calibration,
    fit_calibration,
    representative,
)
from paddle_gnn.training.classes import aligned_labels, with_learnable_classes
from paddle_gnn.training.fitted import Member
from paddle_gnn.training.footprint import scoring_step
from paddle_gnn.training.intervals import Intervals
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.loop import DIVERGED
from paddle_gnn.training.measures import Measure, Scored, measure_for
from paddle_gnn.training.regression import Regression
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.task import Task
from paddle_gnn.training.tasks import TASKS, Multilabel, task_of
from paddle_gnn.training.threshold import Threshold, fit_threshold

if TYPE_CHECKING:
    from paddle_gnn.explain.explanation import Explanation

Self = TypeVar("Self", bound="Model")

_SCORED_AT_ONCE = 1 << 23
_FEW_LABELS = (
    "the model reads known labels, and may use only {:,} in {}, so it may do worse than in "
    "training. Add the nodes that it was trained on, and the edges to them, if there are any"
)
_SAVED = ("epochs_run", "history", "notes", "read_options")
_NOBODY = Split(np.arange(0), np.arange(0), np.arange(0))
# One thread at a time uses a model. The locks are kept apart so that a model can be copied.
_LOCKS: "WeakKeyDictionary[Model, threading.RLock]" = WeakKeyDictionary()


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Keywords, ABC):
    """The base of all models.

    Args:
        class_weight: ``"balanced"`` makes rare classes count as much as common ones.
        calibrate: fit the probabilities to the validation nodes. It never changes a label.
        metric: the `measure`. By default it is average precision where a class is rare, ROC AUC
            for two uneven classes, R² for a number, and otherwise accuracy.
        precision, recall: set the `threshold` so that the validation nodes have one of them.
        text_model: a pretrained model whose vectors join each free text's terms.
        device: ``cpu`` or ``gpu``.
        seed: the same seed gives the same predictions.

    Attributes after `fit`:
        classes: the class names, in the order of `predict_proba`'s columns.
        task: whether a node has one class, several, or a number.
        intervals: in regression, their half widths around a logit.
        measure: the figure that it is reported by.
        threshold: the probability from which a rare class is given, or None.
        leaderboard: if it was chosen among others, how each did on held-out nodes.
        encoder: how it reads a graph's columns.
        history: per-epoch curves, if they were asked for.
        provenance: when and from which nodes it learned; None if release 0.1.0 saved it.
        smoothing: the Correct and Smooth step that follows, or None.
        epochs_run, temperature, label_noise, notes, seconds (for each phase).
    """

    class_weight: str | None = None
    calibrate: bool = True
    metric: str | None = None
    precision: float | None = None
    recall: float | None = None
    text_model: str | None = None
    device: str = "cpu"
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self)
        self.classes: np.ndarray = np.empty(0)
        self.encoder: Encoder
        self.task: Task
        self.smoothing: Smoothing | None = None
        self._held_out: tuple[np.ndarray, np.ndarray] | None = None
        vars(self).pop("calibration", None)
        self.intervals = Intervals()
        self.measure: Measure | None = None
        self.threshold: Threshold | None = None
        self.leaderboard: list[dict[str, Any]] = []
        self.columns_alone: dict[str, Any] | None = None  # the state of the verdict's rival
        self.epochs_run = 0
        self.history: dict[str, list[float]] = {}
        self.seconds: dict[str, float] = {}
        self.notes: list[str] = []
        self.read_options: dict[str, Any] = {}
        self.provenance: Provenance | None = None
        self._trained_with: dict[str, Any] = {}
        # A graph is immutable, so what is known of one holds for as long as it lives.
        self._latest: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()
        self._widths: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()
        self._recognised: WeakKeyDictionary[Graph, Split] = WeakKeyDictionary()

    @abstractmethod
    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        """Learn from ``graph``, and return the logits of all its nodes."""

    @abstractmethod
    def raw_logits(self, graph: Graph, known: KnownLabels | None) -> np.ndarray:
        """Before any smoothing."""

    @abstractmethod
    def weighted_members(self) -> Sequence[tuple[Member, float]]:
        """The models whose probabilities are averaged. A single one is its own member."""

    @abstractmethod
    def _embed(
        self, graph: Graph, nodes: np.ndarray | None, known: KnownLabels | None
    ) -> np.ndarray: ...

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Titled lines on what was fitted, with every default filled in."""

    @cached_property
    def calibration(self) -> Calibration:
        """Fitted on first use, since labels alone do not need it."""
        with serial_blas():
            held_out = self.calibrate and self._held_out
            return fit_calibration(self.task, *held_out) if held_out else Calibration()

    @property
    def temperature(self) -> float:
        return self.calibration.temperature

    @property
    def label_noise(self) -> float:
        return self.calibration.label_noise

    @property
    def multilabel(self) -> bool:
        return isinstance(getattr(self, "task", None), Multilabel)

    @property
    def regression(self) -> bool:
        return isinstance(getattr(self, "task", None), Regression)

    @property
    def trains_on_validation(self) -> bool:
        return False

    @property
    def reads_labels(self) -> bool:
        """Whether a prediction draws on the labels of `known_nodes`."""
        return self.smoothing is not None or self.encoder.reads_labels

    @property
    def sought(self) -> int | None:
        """The position of a rare class, or of the one that a threshold was asked for."""
        measure = self.measure
        return measure.positive if measure and (measure.rare or self.threshold) else None

    def _repr_html_(self) -> str:
        if not len(self.classes):
            return facts({"state": "not trained yet"}, ("model", repr(self)))
        rows = {"classes": "" if self.regression else listed(self.classes), **self.describe()}
        rows["seconds"] = display.seconds(self.seconds)
        measure = self.measure.name if self.measure else "accuracy"
        candidates = display.leaderboard(self.leaderboard[: display.LISTED_ROWS], measure)
        return facts(rows, ("model", rows.pop("model"))) + candidates

    def fit(
        self: Self, graph: Graph, *, history: bool | str = False, progress: bool | None = None
    ) -> Self:
        """Train on the graph's training nodes, from scratch.

        Args:
            history: record loss and accuracy after each epoch: True for the training and
                validation nodes, ``"test"`` for the test nodes as well.
            progress: show a bar. By default a terminal or notebook gets one if training is slow.
        """
        require_graph(graph)
        if not len(graph.split.train):
            raise InputError(
                f"{graph.name} has no labelled training nodes. Name the column that holds the "
                "classes with --label, or pass labels."
            )
        with _LOCKS.setdefault(self, threading.RLock()), serial_blas():
            check_settings(self)
            check_settings_suit(self, graph)
            learnable = with_learnable_classes(graph)
            self.__post_init__()
            try:
                self._latest[graph] = self._learn(learnable, history, progress)
                self.provenance = Provenance.of(graph, self.encoder, self.reads_labels)
            except BaseException:
                self.__post_init__()  # half a model must not predict
                raise
            self._recognised[graph], self._trained_with = graph.split, self.settings
        return self

    def _learn(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        self._adopt_labels(graph)
        self.measure = measure_for(graph, self.metric)
        if (self.precision or self.recall) and self.measure.positive is None:
            raise InputError(
                "precision and recall are those of one class: a rare one, or the smaller of two. "
                f"{graph.name} has no such class."
            )
        self.read_options = dict(graph.read_options)
        if graph.adjacency.directed:  # a graph from arrays has no options that say so
            self.read_options["directed"] = True
        if graph.edge_summary is not None:
            self.read_options["edge_repeats"] = True
        logits = self._fit(graph, history, progress)
        if not np.isfinite(logits[graph.split.train[:1000]]).all():
            raise InputError(DIVERGED)  # in the last step, which the loop does not check
        if self._held_out is None and (self.calibrate or self.regression or self._seeks_cases):
            self._held_out = representative(self.task, logits, graph.labels, graph.split.val)
        if isinstance(self.task, Regression):
            self.read_options["task"] = "regression"
            if self.task.bend:
                self.notes.append("the label has a long tail, so it is learned as a logarithm")
            by_edges = self.reads_labels and graph.database is None
            predict = partial(self.raw_logits, graph) if by_edges else None
            unseen = None if self.trains_on_validation else logits
            self.intervals = Intervals.fit(
                self.task, graph, self._held_out, predict, unseen, self.notes
            )
        if self._seeks_cases:
            self._set_threshold(graph, logits)
        return logits

    def _adopt_labels(self, graph: Graph) -> None:
        self.classes, self.task = graph.classes, task_of(graph)

    @property
    def _seeks_cases(self) -> bool:
        """Balanced weights have moved the threshold already, and accuracy wants it at a half."""
        by_default = not self.class_weight and self.metric != "accuracy"
        return bool(
            self.precision or self.recall or (by_default and self.measure and self.measure.rare)
        )

    def _set_threshold(self, graph: Graph, logits: np.ndarray) -> None:
        assert self.measure and self.measure.positive is not None and self._held_out
        self.threshold, note = fit_threshold(
            graph,
            self.measure.positive,
            logits,
            self._held_out,
            self.calibrated,
            self.precision,
            self.recall,
        )
        self.notes += [note] * bool(note)

    def _half_widths(self, graph: Graph, nodes: Any) -> Any:
        if graph not in self._widths:
            self._widths[graph] = self.intervals.on(graph, self.known_labels(graph))
        return np.reshape(self._widths[graph][nodes], (-1, 1))

    def _smoothed(self, graph: Graph, logits: np.ndarray, known: KnownLabels | None) -> np.ndarray:
        if self.smoothing is None or known is None:
            return logits
        weighed, unit = self.encoder.weighed(graph), self.encoder.weight_unit(graph)
        return self.smoothing.apply(self.task, weighed, logits, known, unit)

    @serial_blas()
    def _predict(self, graph: Graph) -> np.ndarray:
        known = self.known_labels(graph)
        trained_on = self.provenance.counts[0] if self.provenance else 0
        if known and 10 * len(known.nodes) < min(graph.num_nodes, trained_on):
            notify(_FEW_LABELS.format(len(known.nodes), graph.name))
        return self._smoothed(graph, self.raw_logits(graph, known), known)

    def logits(self, graph: Graph) -> np.ndarray:
        """Uncalibrated scores [N, C], to read only. A large store's may be computed as picked."""
        with self._in_use(graph):
            if graph not in self._latest:
                self._latest.clear()
                self._latest[graph] = self._predict(graph)
            logits = self._latest[graph]
        return read_only(logits) if isinstance(logits, np.ndarray) else logits

    def logits_of(self, graph: Graph, nodes: Any) -> np.ndarray:
        """Of some nodes. On an extended graph, only what they depend on is read where possible."""
        require_graph(graph)
        nodes = graph.selected(nodes)
        with self._in_use():
            if isinstance(graph, Extended) and graph not in self._latest and not self.reads_labels:
                rows = (
                    np.arange(*nodes.indices(graph.num_nodes))
                    if isinstance(nodes, slice)
                    else nodes
                )
                wanted = distinct(rows.reshape(-1))
                is_few = 0 < 2 * len(wanted) < graph.num_nodes
                if is_few and (found := self.nearby_logits(graph, wanted)) is not None:
                    return found[wanted.searchsorted(rows)]
        return self.logits(graph)[nodes]

    def nearby_logits(self, graph: Extended, nodes: np.ndarray) -> np.ndarray | None:
        """Of sorted ``nodes``; None where the model needs the whole graph."""
        return None

    def predict(self, graph: Graph, nodes: Any = None) -> np.ndarray:
        """A label for each node, as the user wrote it; with several labels, 0/1 for each class.

        Here and below, ``nodes`` is node numbers, a mask or a slice, and by default all.
        """
        logits, step = self.logits_of(graph, nodes), 1 + _SCORED_AT_ONCE // len(self.classes)
        logits = logits if logits.ndim == 2 else np.atleast_2d(logits)
        chosen = [self.decide(logits[at : at + step]) for at in range(0, len(logits) or 1, step)]
        return self.task.named(np.concatenate(chosen), self.classes)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """The labels that belong to these logits, as in `Graph.labels`."""
        if self.threshold is None:
            return self.task.decide(logits)
        return self.threshold.decide(self.calibrated(logits))

    def predict_proba(self, graph: Graph, nodes: Any = None) -> np.ndarray:
        """Calibrated probabilities, with a column for each of ``classes``."""
        if self.regression:
            raise InputError("This model predicts a number. Call predict or predict_interval.")
        return self.calibrated(self.logits_of(graph, nodes))

    def predict_interval(self, graph: Graph, nodes: Any = None) -> np.ndarray:
        """In regression, a row ``low, high`` for each node. About 90% of them hold the truth."""
        logits = np.atleast_2d(self.logits_of(graph, nodes))
        if not isinstance(self.task, Regression):
            raise InputError("This model predicts classes. Call predict_proba.")
        return self.task.intervals(logits, self._half_widths(graph, graph.selected(nodes)))

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        """The probabilities that belong to these logits."""
        rows = self.task.probabilities(np.atleast_2d(logits), *self.calibration)
        return rows.reshape(logits.shape)

    def embed(self, graph: Graph, nodes: Any = None) -> np.ndarray:
        """A row for each node: the last hidden layer, or the logits of a model that has none."""
        with self._in_use(graph), serial_blas():
            if isinstance(nodes, slice):
                nodes = np.arange(*nodes.indices(graph.num_nodes))
            nodes = None if nodes is None else np.ravel(graph.selected(nodes))
            return self._embed(graph, nodes, self.known_labels(graph))

    def score(self, graph: Graph, part: str = "test") -> float:
        """Accuracy on the `scored_nodes`; micro F1 for several labels, and R² for a number."""
        nodes, _, note = self.scored_nodes(graph, part)
        if note:
            notify(note)
        logits, step = self.logits(graph), 1 + _SCORED_AT_ONCE // len(self.classes)
        pieces = np.split(nodes, range(step, len(nodes), step))
        truth, _ = aligned_labels(graph, nodes, self.classes, self.task)
        chosen = [self.decide(logits[each]) for each in pieces]
        return self.task.score(truth, np.concatenate(chosen))

    def evaluate(self, graph: Graph, part: str = "test") -> dict[str, Any]:
        """Accuracy, F1, figures per class, calibration and baselines, on the `scored_nodes`."""
        nodes, left_out, note = self.scored_nodes(graph, part)
        logits = self.logits(graph)
        if (step := scoring_step(graph, len(nodes), self.task.outputs)) > 1:
            nodes = np.array(nodes[::step])
            note = "; ".join(
                filter(None, [note, f"one node in {step} is scored, to fit in memory"])
            )
        truth, classes = aligned_labels(graph, nodes, self.classes, self.task)
        logits = logits[nodes]
        scored = Scored(truth, self.decide(logits), self.calibrated(logits))
        measure = self.measure or Measure.choose(truth, self.task.outputs)
        if isinstance(self.task, Regression):
            figures = self.task.evaluation(truth, logits, self._half_widths(graph, nodes))
        else:
            figures = metrics.evaluation(*scored, classes, self.sought)
        value = measure.of(scored)
        figures["measure"] = {"name": measure.name, "value": value if value == value else None}
        return display.Evaluation(figures, left_out=left_out, note=note)

    def explain(self, graph: Graph, node: Any, label: Any = None) -> "Explanation":
        """Which neighbours and features gave the node with this id its label, or ``label``."""
        from paddle_gnn.explain.explaining import explain

        with self._in_use(graph):
            return explain(self, graph, node, label)

    def known_nodes(self, graph: Graph) -> np.ndarray:
        """The nodes whose labels a prediction may draw on."""
        return held_out.known_nodes(graph, self.seen_in(graph), self.trains_on_validation)

    def known_labels(self, graph: Graph) -> KnownLabels | None:
        """None unless it `reads_labels`."""
        if not self.reads_labels:
            return None
        nodes = self.known_nodes(graph)
        return KnownLabels.of(self.task, nodes, self.labels_of(graph, nodes), graph.num_nodes)

    def scored_nodes(self, graph: Graph, part: str) -> held_out.HeldOut:
        """A part of the split. ``val`` and ``test`` have no node that the model trained on."""
        with self._in_use(graph):
            require_choice("part", part, PARTS)
            if not len(getattr(graph.split, part)):
                raise InputError(f"{graph.name} has no labelled {part} nodes to score.")
            if part == "train":
                return held_out.HeldOut(graph.split.train)
            uses = self.trains_on_validation, self.reads_labels
            scored = held_out.held_out(graph, part, self.seen_in(graph), *uses)
        if self.provenance is None:
            return held_out.HeldOut(scored.nodes, None, held_out.CANNOT_TELL)
        return scored

    def seen_in(self, graph: Graph) -> Split:
        """The nodes of ``graph`` that trained the model, and those that validated it."""
        if self.provenance is None:
            return _NOBODY
        if graph not in self._recognised:
            self._recognised[graph] = self.provenance.recognise(graph)
        return self._recognised[graph]

    def labels_of(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """The labels of labelled ``nodes`` as positions in our ``classes``, or past them."""
        labels, _ = aligned_labels(graph, nodes, self.classes, self.task)
        return labels[:, : len(self.classes)] if self.multilabel else labels

    @contextmanager
    def _in_use(self, *graphs: Graph) -> Iterator[None]:
        """Keep other threads out, and refuse a model that is not trained as its keywords say."""
        with _LOCKS.setdefault(self, threading.RLock()):
            self._require_fitted()
            for name, value in self._trained_with.items():
                if getattr(self, name) != value:
                    raise InputError(
                        f"{name} is now {getattr(self, name)!r}, but the model was trained with "
                        f"{value!r}. Call fit(graph) again, or set it back."
                    )
            for graph in graphs:
                require_graph(graph)
            yield

    def save(self, folder: PathLike) -> None:
        """Write a folder that `pg.load_model` opens. Only an earlier model is ever replaced."""
        self._require_built_in("saved")
        with self._in_use():
            state = self.state()
        saving.save(folder, state)

    def export(self, folder: PathLike) -> None:
        """Write a program for ``paddle.inference``, which runs without this package."""
        from paddle_gnn.export.folder import export_model

        self._require_built_in("exported")
        with self._in_use():
            on_the_cpu = self.from_state(self.state())
        export_model(on_the_cpu, folder)

    def _require_fitted(self) -> None:
        if not len(self.classes):
            raise InputError(f"This {type(self).__name__} is not trained yet. Call fit(graph).")

    def _require_built_in(self, done: str) -> None:
        """A folder names no code, so a user's subclass would come back as its parent."""
        if not type(self).__module__.startswith("paddle_gnn."):
            raise InputError(
                f"{type(self).__name__} cannot be {done}: only this package's own models can. "
                "Pickle it, or write it as a pg.Custom."
            )

    def state(self) -> dict[str, Any]:
        """JSON values and NumPy arrays, without any code."""
        settings = self._trained_with or self.settings
        return {
            "name": self.name,
            "settings": {name: value for name, value in settings.items() if not callable(value)},
            "task": self.task.name,
            **({"scale": vars(self.task), **self.intervals._asdict()} if self.regression else {}),
            "classes": self.classes.tolist(),
            **self.calibration._asdict(),
            **{name: getattr(self, name) for name in _SAVED},
            "measure": self.measure and vars(self.measure),
            "threshold": self.threshold,
            "leaderboard": self.leaderboard,
            "columns_alone": self.columns_alone,
            "provenance": self.provenance and self.provenance.state(),
            **self._state(),
        }

    @classmethod
    def from_state(cls: type[Self], state: dict[str, Any], **code: Any) -> Self:
        """On the CPU, wherever it was trained, so that it opens on any machine."""
        keywords: dict[str, Any] = effective(cls, state["settings"] | {"device": "cpu"}) | code
        model = cls(**keywords)
        model.classes = np.array(state["classes"])
        model.task = TASKS[state["task"]](**state.get("scale", {"outputs": len(model.classes)}))
        model.intervals = Intervals(*(state.get(name, 0.0) for name in Intervals._fields))
        model.calibration = Calibration(state["temperature"], state["label_noise"])
        for name in _SAVED:
            setattr(model, name, state[name])
        model.measure = Measure(**state["measure"]) if state.get("measure") else None
        model.threshold = Threshold(*state["threshold"]) if state.get("threshold") else None
        model.leaderboard, model.columns_alone = (
            state.get("leaderboard", []),
            state.get("columns_alone"),
        )
        model.provenance = state["provenance"] and Provenance.from_state(state["provenance"])
        model._restore(state)
        model._trained_with = model.settings
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles and copies go through `state`, as a saved folder does."""
        with _LOCKS.setdefault(self, threading.RLock()):
            if not len(self.classes):
                return _restored, (type(self), None, self.settings)
            trained = self._trained_with or self.settings
            code = {name: value for name, value in trained.items() if callable(value)}
            changed = {k: value for k, value in self.settings.items() if value != trained[k]}
            return _restored, (type(self), self.state(), code), changed | {"seconds": self.seconds}

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        """Add the block's time to ``seconds``, less that of the phases inside it."""
        start = time.perf_counter() - sum(self.seconds.values())
        self.seconds.setdefault(phase, 0.0)
        yield
        spent = time.perf_counter() - sum(self.seconds.values()) - start
        self.seconds[phase] += spent


def _restored(kind: type[Model], state: dict[str, Any] | None, keywords: dict[str, Any]) -> Model:
    return kind(**keywords) if state is None else kind.from_state(state, **keywords)


def require_graph(graph: object) -> None:
    if not isinstance(graph, Graph):
        raise InputError(f"A model takes a Graph, not a {type(graph).__name__}. Use pg.load.")
