"""Given the same split, the way that data happens to be written down changes no prediction."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn._runtime import mapped
from paddle_gnn.features import structure
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.splits import PARTS
from paddle_gnn.propagation import blocks
from paddle_gnn.training import standardizing

MEASUREMENTS = ("gaussian", "years", "long tail", "mostly zero")


@dataclass(frozen=True)
class Data:
    ids: np.ndarray
    labels: np.ndarray
    parts: np.ndarray
    columns: dict
    edges: np.ndarray
    weights: np.ndarray


def made(*kinds, nodes=240, words=60, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, nodes)
    edges = rng.integers(0, nodes, (5 * nodes, 2))
    edges = edges[(labels[edges[:, 0]] == labels[edges[:, 1]]) | (rng.random(len(edges)) < 0.3)]
    noisy = labels + rng.normal(size=(9, nodes))
    telling = np.arange(words)[:, None] % 3 == labels
    counts = rng.poisson(np.where(telling, 8, 4) / words)
    towns = np.array(["Oslo", "Rome", "ROME", "Bern"], object)
    options = {
        "flags": {f"word{n}": row.clip(max=1) for n, row in enumerate(counts)},
        "few flags": {f"word{n}": row.clip(max=1) for n, row in enumerate(counts[:9])},
        "counts": {f"word{n}": row * rng.integers(1, 4, nodes) for n, row in enumerate(counts)},
        "gaussian": {"gaussian": noisy[0] - 1, "other": noisy[1] - 1, "third": noisy[2] - 1},
        "years": {"years": np.where(noisy[3] > 3, np.nan, np.rint(1990 + 9 * noisy[4]))},
        "long tail": {"long tail": np.exp(1.5 * noisy[5])},
        "mostly zero": {"mostly zero": np.exp(noisy[6]) * (rng.random(nodes) < 0.15)},
        "coded": {"coded": np.rint(1990 + 9 * noisy[8]) * (np.arange(nodes) % 3 > 0)},
        "totals": {f"word{n}": row * (1 + 2 * labels) for n, row in enumerate(counts)},
        "category": {"town": towns[np.rint(noisy[7]).astype(int) % 4]},
        "tags": {"tags": np.array([f"t{n};u{rng.integers(4)}" for n in labels], object)},
    }
    columns = {name: cells for kind in kinds for name, cells in options[kind].items()}
    ids = np.array([f"n{node}" for node in range(nodes)], object)
    parts, weights = rng.choice(PARTS, nodes), rng.uniform(0.5, 8, len(edges))
    return Data(ids, labels, parts, columns, edges, weights)


def from_arrays(data, layout=np.asarray):
    text = {name: cells for name, cells in data.columns.items() if cells.dtype == object}
    numbers = [cells for name, cells in data.columns.items() if name not in text]
    return pg.Graph.from_arrays(
        data.edges,
        layout(np.column_stack(numbers).astype(float)) if numbers else None,
        data.labels,
        ids=data.ids,
        weights=data.weights,
        text_columns={name: TextColumn(*pd.factorize(cells)) for name, cells in text.items()},
        **{part: data.parts == part for part in PARTS},
    )


def from_tables(data):
    nodes = pd.DataFrame({"id": data.ids, "label": data.labels, "split": data.parts} | data.columns)
    sources, targets = data.ids[data.edges.T]
    edges = pd.DataFrame({"source": sources, "target": targets, "weight": data.weights})
    return pg.load(nodes=nodes, edges=edges)


BUILDERS = {
    "dense": from_arrays,
    "sparse": lambda data: from_arrays(data, sp.csr_array),
    "tables": from_tables,
}


@pytest.fixture(params=[*BUILDERS, "dense store", "sparse store"])
def fitted(request, tmp_path, monkeypatch):
    """From data to the probabilities of an SGC that was trained on it."""
    build, numbers = BUILDERS[request.param.split()[0]], itertools.count()
    if on_disk := "store" in request.param:
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
        monkeypatch.setattr(mapped, "WINDOW_BYTES", 10_000)

    def probabilities(data):
        graph = build(data)
        if on_disk:
            graph = pg.convert(graph, out=tmp_path / str(next(numbers)), memory="1T")
        return pg.SGC().fit(graph).predict_proba(graph)

    return probabilities


def assert_same(found, expected, atol=1e-4):
    assert expected.std(axis=0).max() > 0.005
    np.testing.assert_allclose(found, expected, atol=atol)


def shuffled(data, seed=1):
    """With rows, columns and edges in other orders and other ids; and each old node's new row."""
    rng = np.random.default_rng(seed)
    order, edges = rng.permutation(len(data.ids)), rng.permutation(len(data.edges))
    columns = {name: data.columns[name][order] for name in rng.permutation([*data.columns])}
    ids = np.array([f"other-{number}" for number in rng.permutation(len(order))], object)
    places = order.argsort()
    moved = (places[data.edges[edges]], data.weights[edges])
    return Data(ids, data.labels[order], data.parts[order], columns, *moved), places


@pytest.mark.parametrize(
    "kinds",
    [
        (),
        ("counts",),
        MEASUREMENTS,
        ("totals", "coded"),
        ("flags", *MEASUREMENTS, "category", "tags"),
    ],
    ids=["none", "words", "measurements", "derived", "everything"],
)
def test_orders_ids_and_the_unit_of_weights(fitted, kinds):
    data = made(*kinds)
    expected = fitted(data)
    assert_same(pg.SGC().fit(graph := from_arrays(data)).predict_proba(graph), expected)
    other, places = shuffled(data)
    assert_same(fitted(replace(other, weights=other.weights * 1000))[places], expected)


@pytest.mark.parametrize("beside", [(), ("flags",)], ids=["alone", "beside flags"])
def test_the_units_of_measurements(fitted, beside):
    data = made(*MEASUREMENTS, *beside)
    expected = fitted(data)
    for factor, shift in (0.001, 0), (1000, 0), (1.8, 32):
        changed = {name: data.columns[name] * factor + shift for name in MEASUREMENTS}
        assert_same(fitted(replace(data, columns=data.columns | changed)), expected)


@pytest.mark.parametrize("beside, mean", [("counts", 0.8), ("few flags", 0.05)])
def test_the_unit_of_a_small_count(beside, mean):
    def probabilities(factor):
        data = made(beside)
        data.columns["children"] = np.random.default_rng(1).poisson(mean, 240) * factor
        return pg.SGC().fit(graph := from_arrays(data)).predict_proba(graph)

    assert_same(probabilities(60), probabilities(1))


@pytest.mark.parametrize("kind", [*MEASUREMENTS, "coded"])
@pytest.mark.parametrize("nodes", [40, 5000])
def test_the_unit_of_one_measurement_however_far_off(kind, nodes):
    def probabilities(factor, shift):
        data = made(kind, nodes=nodes)
        data.columns[kind] = data.columns[kind] * factor + shift
        return pg.SGC(calibrate=False).fit(graph := from_arrays(data)).predict_proba(graph)

    for unit in (1e-12, 0), (1e15, 0), (-1, 0), (1000, 1.7e12):
        assert_same(probabilities(*unit), probabilities(1, 0))


@pytest.mark.parametrize(
    "kinds", [(), ("flags",), ("few flags",), ("gaussian", "category")], ids=str
)
def test_constant_columns(fitted, kinds):
    data = made(*kinds)
    expected = fitted(data)
    for values in [0], [1, 7.5, "same"]:
        constants = {
            f"is {value}": pd.Series([value] * 240).to_numpy(copy=True) for value in values
        }
        assert_same(fitted(replace(data, columns=constants | data.columns)), expected)


@pytest.mark.parametrize("kinds", [(), ("flags",), ("flags", "long tail", "category")], ids=str)
def test_orders_where_features_are_too_many_to_multiply_out(kinds, monkeypatch):
    probed, original = [], standardizing._probed_variance
    monkeypatch.setattr(
        standardizing, "_probed_variance", lambda *given: probed.append(1) or original(*given)
    )
    data = made(*kinds, nodes=3000, words=1500)
    other, places = shuffled(data)
    first, second = (BUILDERS["sparse"](each) for each in (data, other))
    found = pg.SGC().fit(second).predict_proba(second)[places]
    assert_same(found, pg.SGC().fit(first).predict_proba(first))
    assert len(probed) == 2


def test_ties_at_the_cut_among_categories_and_landmarks(monkeypatch):
    monkeypatch.setattr(structure, "_MOST_IDENTITIES", 100)
    data = made(nodes=2400)
    towns = np.array([f"town {n // 2}" for n in range(2400)], object)
    for each in (data, replace(data, columns={"town": towns})):
        other, places = shuffled(each)
        first, second = from_arrays(each), from_arrays(other)
        found = pg.SGC().fit(second).predict_proba(second)[places]
        assert_same(found, pg.SGC().fit(first).predict_proba(first))


@pytest.mark.parametrize(
    "make",
    [
        lambda: pg.SGC(smooth=True, normalize_adjacency=False),
        lambda: pg.APPNP(epochs=5),
        lambda: pg.GCN(epochs=5, batch_size=32, fanout=2),
        lambda: pg.GCN(epochs=5, engine="pgl"),
        lambda: pg.Auto(trials=2),
    ],
    ids=["smooth", "appnp", "sampled", "pgl", "auto"],
)
def test_every_model_ignores_the_unit_of_weights_and_the_names_of_ids(make):
    data = made()
    small = replace(data, weights=data.weights / 1024)
    first, second = from_arrays(data), from_arrays(replace(small, ids=data.ids[::-1]))
    model = make().fit(first)
    expected = model.predict_proba(first)
    assert_same(make().fit(second).predict_proba(second), expected, 5e-4)
    assert_same(model.predict_proba(from_arrays(small)), expected)
    logits = (model.explain(each, "n7").logit for each in (first, from_arrays(small)))
    assert next(logits) == pytest.approx(next(logits), abs=1e-4)
