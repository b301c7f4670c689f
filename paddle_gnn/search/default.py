"""The default: SGC, unless one of a few cheap rivals is clearly better on held-out nodes."""

import math
import time
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.model import Model, require_graph
from paddle_gnn.models.settings import COMMON, check_settings_suit
from paddle_gnn.models.sgc import SGC
from paddle_gnn.models.sign import SIGN
from paddle_gnn.models.trees import Trees
from paddle_gnn.propagation.blocks import working_memory
from paddle_gnn.search.candidates import Settings
from paddle_gnn.search.ensemble import Scorer
from paddle_gnn.search.families import Family, has_facts, networks, tree_families
from paddle_gnn.search.folds import FEWEST_LABELS, make_folds
from paddle_gnn.search.trials import Trial, TrialRunner, leaderboard, shared_settings
from paddle_gnn.training import footprint
from paddle_gnn.training.classes import with_learnable_classes
from paddle_gnn.training.measures import TITLES, advantage, standard_error
from paddle_gnn.training.pace import Pace

_CLEARLY = 2  # standard errors
# Rivals are weighed by their work, and not by the clock. Each of these takes a few seconds.
_MOST_PRODUCTS = 2_000_000_000  # edges and feature cells, times outputs
_MOST_LEAVES = 5_000_000  # nodes times outputs, for each round of trees
_CRUSHING_DECAY = 1000.0  # it leaves the bias alone, which holds the shares of the classes
_NOTHING_LEARNED = "no model clearly beats the commonest class, so every node gets that"
_NO_RIVALS = "tried no rival of SGC: the graph is too large, or memory too short"


def fit(
    graph: Graph, *, history: bool | str = False, progress: bool | None = None, **settings: Any
) -> Model:
    """Train SGC and a few cheap rivals, and return the one that suits ``graph``.

    The result is an ordinary model, whose ``leaderboard`` shows the comparison. The same graph
    and seed always give the same one.

    Args:
        history, progress: as for `Model.fit`.
        settings: any of the keywords that all models share, such as ``seed`` or ``metric``.
    """
    require_graph(graph)
    for name in settings.keys() - COMMON:
        raise InputError(f"{name} belongs to one kind of model. Choose one, such as pg.SGC.")
    check_settings_suit(sgc := SGC(**settings), graph)
    start, split = time.perf_counter(), graph.split
    if len(split.train) + len(split.val) < FEWEST_LABELS or not len(split.train):
        return sgc.fit(graph, history=history, progress=progress)
    chosen, rows, notes = choose(with_learnable_classes(graph), sgc.settings)
    seconds = time.perf_counter() - start
    kept = {name: value for name, value in settings.items() if name != "device"}
    model = chosen.set_params(**kept).fit(graph, history=history, progress=progress)
    model.leaderboard, model.seconds = rows, {"choose": seconds} | model.seconds
    model.notes += notes
    return model


def choose(graph: Graph, settings: Settings) -> tuple[Model, list[dict[str, Any]], list[str]]:
    """The model to fit, the leaderboard, and notes."""
    common, outputs = shared_settings(settings), graph.num_classes
    cells = len(graph.adjacency.indices) + footprint.stored_cells(graph)
    is_small = cells * outputs <= _MOST_PRODUCTS
    has_few_leaves = graph.num_nodes * (1 if outputs == 2 else outputs) <= _MOST_LEAVES
    # What the rivals load stays in memory, and SGC may still need its blocks afterwards.
    blocks = bool(graph.store) * (working_memory() + footprint.results_memory(graph, outputs))
    is_remote = graph.store is not None and graph.store.scheduler is not None
    if (
        is_remote
        or not (is_small or has_few_leaves)
        or not footprint.fits(graph, footprint.search_memory(graph) + blocks)
    ):
        return SGC(**common), [], [_NO_RIVALS]

    folds = make_folds(graph, np.random.default_rng(common["seed"]))
    runner = TrialRunner(graph, folds, settings)
    hops = 0 if graph.database else SGC.hops  # linked tables have no edges to go along
    rivals = [networks(SGC, {}, {"hops": 0}), *[networks(SIGN, {})] * is_small] if hops else []
    if has_few_leaves and has_facts(encoder := runner.context().encoder):
        trees = tree_families(encoder, outputs, len(folds[0].train), hops, len(folds))
        rivals += trees if is_small else trees[:1]
    rivals += [networks(SGC, {})] * bool(weighing := runner.weighing)
    notes = []
    trials = [sgc := _trial(runner, networks(SGC, {}, {"hops": hops}), common)]
    for family in rivals:
        try:
            trials.append(_trial(runner, family.given(weighing), common))
        except InputError as error:  # it does not fit in memory
            notes = [f"left out a rival of SGC: {error}"]
    if is_small and hops and not graph.regression:
        trials.append(runner.smoothed(trials[-1] if weighing and not notes else sgc))

    better = [each for each in trials[1:] if _is_clearly_better(runner.scorer, each, sgc)]
    if not better and _is_worse_than_a_constant(runner, sgc):
        constant = SGC(hops=0, weight_decay=_CRUSHING_DECAY, **common)
        return constant, leaderboard(trials, {}), [*notes, _NOTHING_LEARNED]
    best = min(better, key=lambda trial: trial.loss, default=sgc)
    model = best.family.start(common).model
    split, grown = graph.split, best.fitted[0].model if best.fitted else None
    if isinstance(grown, Trees) and len(folds) == 1 and len(folds[0].train) == len(split.train):
        (model := grown).keep_for_fit(runner.context(**grown.encoding))
    if best is not sgc:
        notes.append(
            f"chose {model!r}, whose {TITLES[runner.scorer.measure.name]} is clearly better than "
            f"SGC's on {len(runner.scorer.truth):,} held-out nodes (--model sgc gives plain SGC)"
        )
    return model, leaderboard(trials, {best: 1.0}), notes


def _is_clearly_better(scorer: Scorer, rival: Trial, sgc: Trial) -> bool:
    """Than SGC, and than the baseline, since SGC may be unlucky where nothing can be learned."""
    measure, ours = scorer.measure, scorer.scored(rival.probabilities)
    gain, error = advantage(measure, ours, scorer.scored(sgc.probabilities))
    lead = measure.sign * (rival.score - measure.baseline(ours.truth, scorer.task.outputs))
    own_error = standard_error(lambda rows: measure.of(ours.take(rows)), len(ours.truth))
    return gain > _CLEARLY * error and lead > _CLEARLY * own_error


def _is_worse_than_a_constant(runner: TrialRunner, trial: Trial) -> bool:
    """As is a model that has learned noise, where one class is commoner than the others."""
    scorer, graph, truth = runner.scorer, runner.graph, runner.scorer.truth
    if scorer.measure.name != "accuracy" or truth.ndim > 1 or scorer.balanced:
        return False
    ours = scorer.scored(trial.probabilities)
    commonest = np.bincount(graph.labels[graph.split.train]).argmax()
    constant = ours._replace(predicted=np.full_like(truth, commonest))
    gain, error = advantage(scorer.measure, constant, ours)
    return gain > _CLEARLY * error


def _trial(runner: TrialRunner, family: Family, common: Settings) -> Trial:
    trial = runner.run(family, family.start(common), runner.folds, Pace(), math.inf)
    assert trial is not None
    return trial
