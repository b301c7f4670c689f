"""Each kind of column is encoded by itself, from every row, and alike in any later table."""

from dataclasses import replace

import dense
import earlier_encoders
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reading import refusal
from test_invariants import MEASUREMENTS, from_arrays, from_tables, made

import paddle_gnn as pg
from paddle_gnn._runtime import mapped
from paddle_gnn.features import measurements
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.propagation import blocks
from paddle_gnn.propagation.dense import ScaledColumns

layouts = pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])


def encoded(features, scaling="auto", **keywords):
    graph = pg.Graph.from_arrays([], features, **keywords)
    return Encoder.fit(graph, scaling).encode(graph).to_array()


def kinds(graph):
    return [(part.kind, part.width) for part in Encoder.fit(graph).parts]


def text(cells):
    return TextColumn(*pd.factorize(np.array(cells, object)))


def beside(graph, numbers, words=None, **columns):
    words = graph.features if words is None else words
    features = sp.csr_array(sp.hstack([np.float32(numbers), words], "csr"))
    return replace(graph, features=features, text_columns=columns)


def accuracy(graph, model=pg.SGC):
    return model().fit(graph).score(graph, "val")


@pytest.fixture(scope="module")
def citeseer():
    return pg.load("citeseer")


@pytest.mark.parametrize("name", ["cora", "citeseer", "pubmed"])
def test_words_are_divided_by_their_own_sum_and_useless_columns_cost_under_a_point(name):
    graph, rng = pg.load(name), np.random.default_rng(0)
    nodes, alone = graph.num_nodes, accuracy(graph)
    assert Encoder.fit(graph).scaling == "row"
    ages, towns = rng.integers(18, 80, (nodes, 1)), text(rng.choice(list("abcde"), nodes))
    several = np.c_[ages, rng.normal(size=(nodes, 5)), 50 * rng.random(nodes) * (ages[:, 0] < 25)]
    for mixed in beside(graph, ages), beside(graph, several, town=towns):
        assert accuracy(mixed) > alone - 0.01
    words = Encoder.fit(mixed).encode(mixed).to_scipy()[:50, : graph.num_features].toarray()
    expected = graph.features[:50].toarray()
    np.testing.assert_allclose(words, expected / expected.sum(axis=1, keepdims=True), rtol=1e-5)


def test_an_age_costs_a_gcn_under_a_point():
    graph = pg.load("cora")
    mixed = beside(graph, np.random.default_rng(0).integers(18, 80, (graph.num_nodes, 1)))
    scores = [[pg.GCN(seed=n).fit(g).score(g) for n in range(2)] for g in (graph, mixed)]
    assert np.mean(scores[1]) > np.mean(scores[0]) - 0.01


@pytest.mark.parametrize("width", [1, 64])
def test_telling_columns_count_beside_useless_words_and_beside_telling_ones(citeseer, width):
    rng, labels = np.random.default_rng(0), np.asarray(citeseer.labels)
    centres = np.arange(6)[:, None] * 3 if width == 1 else rng.normal(size=(6, width)) / 5
    numbers = centres[labels] + rng.normal(size=(len(labels), width))
    alone = accuracy(replace(citeseer, features=np.float32(numbers)))
    useless = citeseer.features[rng.permutation(len(labels))]
    assert accuracy(beside(citeseer, numbers, useless)) > alone - 0.03
    assert accuracy(beside(citeseer, numbers)) > max(alone, accuracy(citeseer)) + 0.02


def test_what_is_no_word_stays_out_of_the_bag(citeseer):
    rng, nodes = np.random.default_rng(0), citeseer.num_nodes
    rare = rng.random((nodes, 1)) < 0.1
    for column in rng.integers(0, 2, (nodes, 1)), rare * rng.integers(1, 6, (nodes, 1)):
        assert kinds(beside(citeseer, column)) == [("words", 3703), ("measurements", 1)]
    assert kinds(beside(citeseer, rare)) == [("words", 3704)]


@pytest.mark.parametrize(
    "draw, parameters", [("poisson", [1]), ("poisson", [0.3]), ("choice", [2])]
)
def test_many_common_columns_are_no_words_and_cost_under_a_point(draw, parameters):
    graph = pg.load("cora")
    noise = getattr(np.random.default_rng(0), draw)(*parameters, (graph.num_nodes, 40))
    assert kinds(mixed := beside(graph, noise)) == [("words", 1433), ("measurements", 40)]
    assert accuracy(mixed) > accuracy(graph) - 0.01


def test_the_commonest_words_of_long_texts_stay_words():
    rng = np.random.default_rng(0)
    flags = rng.random((400, 1500)) < 1 - np.exp(-20 / np.arange(5, 1505))
    graph = pg.Graph.from_arrays([], np.float32(flags), np.arange(400) % 2)
    assert (flags.mean(axis=0) > 0.5).sum() > 20
    assert kinds(graph) == [("words", 1500)]


def test_a_total_takes_little_from_words_that_tell():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    rates = np.where(np.arange(200) % 2 == labels[:, None], 0.08, 0.02) * (1 + labels[:, None])
    graph = pg.Graph.from_arrays([], np.float32(rng.random(rates.shape) < rates), labels)
    assert kinds(graph) == [("words", 200), ("total", 1)]
    variances = Encoder.fit(graph).encode(graph).to_scipy().toarray().var(axis=0)
    assert 0.02 < variances[-1] / variances[:-1].sum() < 0.1


def test_useless_columns_cost_under_a_point_beside_tags():
    graph = pg.load("cora")
    cells = [";".join(f"w{word}" for word in row.nonzero()[0]) for row in graph.features.toarray()]
    noise = np.random.default_rng(0).standard_normal((graph.num_nodes, 30), np.float32)
    mixed = replace(graph, features=noise, text_columns={"words": text(cells)})
    assert accuracy(mixed) > accuracy(replace(mixed, features=noise[:, :0])) - 0.01


@layouts
@pytest.mark.parametrize("width, amounts", [(20, False), (80, False), (60, True)])
def test_a_telling_total_is_not_divided_away(layout, width, amounts):
    rng, labels = np.random.default_rng(0), np.arange(1500) % 2
    shape, more = (1500, width), 1 + 2 * labels[:, None]
    if amounts:
        cells = (rng.random(shape) < 0.3) * rng.exponential(20, shape) * more
    else:
        cells = 1.0 * (rng.random(shape) < 0.15 * more)
    cells[:20, 0], cells[21, 1] = np.nan, 999999
    for features in cells, np.c_[cells, rng.integers(18, 80, 1500)]:
        assert accuracy(pg.Graph.from_arrays([], layout(features), labels)) > 0.88


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_structure_stands_in_for_useless_columns(name, tmp_path):
    graph, rng = pg.load(name), np.random.default_rng(0)
    ages = np.float32(rng.integers(18, 80, (graph.num_nodes, 1)))
    bare = replace(graph, features=ages[:, :0])
    sexes = {"sex": text(rng.choice(["f", "m"], graph.num_nodes))}
    expected, aged = pg.SGC().fit(bare).predict_proba(bare), replace(bare, features=ages)
    stored = pg.convert(aged, out=tmp_path / "store", memory="1T")
    for useless in aged, stored, replace(bare, text_columns=sexes):
        model = pg.SGC().fit(useless)
        assert "no column tells" in model.notes[0]
        np.testing.assert_allclose(model.predict_proba(useless), expected, atol=1e-4)
    assert Encoder.fit(aged, "standard").width == 1


def test_columns_stay_if_they_tell_together_or_next_door_or_the_edges_tell_nothing():
    graph, rng = pg.load("cora"), np.random.default_rng(0)
    first, sign = rng.normal(size=graph.num_nodes), np.asarray(graph.labels) % 2 * 2 - 1
    for second in first + sign / 100, np.sign(first) * sign:
        pair = replace(graph, features=np.float32(np.c_[first, second]))
        assert kinds(pair) == [("measurements", 2)]
    first[graph.split.train] = rng.normal(size=140) - sign[graph.split.train] / 2
    assert kinds(replace(graph, features=np.float32(first + sign / 2)[:, None]))[0][1] == 1
    edges, labels = rng.integers(0, 2708, (9000, 2)), rng.integers(0, 2, 2708)
    assert kinds(pg.Graph.from_arrays(edges, pair.features, labels)) == [("measurements", 2)]


def test_balancing_reads_training_labels_only():
    graph = from_arrays(made("flags", "gaussian", "category"))
    labels = (np.asarray(graph.labels) + 1) % 3
    labels[graph.split.train] = graph.labels[graph.split.train]
    factors = (Encoder.fit(each).factors for each in (graph, replace(graph, labels=labels)))
    np.testing.assert_array_equal(*factors)


@pytest.mark.parametrize("nodes", [30, 3000])
@pytest.mark.parametrize("wild", [[999999], [1e30], [0], [999999, -999999, 0]], ids=str)
@pytest.mark.parametrize("centre, spread", [(1990, 10), (1.7e12, 1e4)], ids=["years", "times"])
def test_wild_cells_leave_the_others_standardised(nodes, wild, centre, spread):
    column = np.rint(centre + spread * np.random.default_rng(0).normal(size=nodes))
    usual = column[len(wild) :]
    column[: len(wild)] = wild
    found = encoded(column)[:, 0]
    np.testing.assert_allclose(found[len(wild) :], (usual - usual.mean()) / usual.std(), atol=0.02)
    assert np.abs(found).max() <= 6


@layouts
@pytest.mark.parametrize("share", [0.03, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("code, centre", [(0, 1990), (0, 1.7e9), (-999, 40), (9999, 1990)])
def test_a_code_for_unknown_is_an_empty_cell_and_a_mark(layout, share, code, centre):
    rng = np.random.default_rng(0)
    usual, known = np.rint(centre + 10 * rng.normal(size=4000)), rng.random(4000) > share
    values, marks = encoded(layout(np.where(known, usual, code)[:, None])).T
    expected = (usual - usual[known].mean()) / usual[known].std() * known
    np.testing.assert_allclose(values, expected, atol=0.03)
    assert np.corrcoef(marks, known)[0, 1] ** 2 == pytest.approx(1)
    assert np.count_nonzero(marks) < 2000


def test_stray_cells_among_two_values_are_wild():
    years = np.r_[0, 9999, 2019 + np.arange(1000) % 2]
    np.testing.assert_allclose(encoded(years)[2:, 0], 2 * (years[2:] - 2019.5), atol=0.01)


def test_clusters_far_apart_are_not_wild():
    clusters = np.repeat([0, 1, 2], [900, 50, 50])
    found = encoded(100 * clusters + np.random.default_rng(0).normal(size=1000))[:, 0]
    assert found[:900].max() + 0.3 < found[900:950].min() < found[950:].min() - 0.3


@pytest.mark.parametrize(
    "kind, column", [("gaussian", "other"), ("flags", "word3"), ("counts", "word3")]
)
@pytest.mark.parametrize("value", [999999, -1e30])
def test_a_wild_cell_changes_little_beyond_its_hops(kind, column, value):
    data = made(kind, nodes=1500)
    clean = from_arrays(data)
    node = clean.split.train[0]
    data.columns[column] = np.where(np.arange(1500) == node, value, data.columns[column])
    wild, model = from_arrays(data), pg.SGC().fit(clean)
    far = np.linalg.matrix_power(dense.a_hat(clean), 2)[:, node] == 0
    expected = model.predict_proba(clean)[far]
    np.testing.assert_allclose(model.predict_proba(wild)[far], expected, atol=1e-6)
    assert np.abs(model.logits(wild)).max() < 2 * np.abs(model.logits(clean)).max()
    assert np.abs(pg.SGC().fit(wild).predict_proba(wild)[far] - expected).mean() < 0.01


@layouts
@pytest.mark.parametrize("shape", [(60_000, 3), (300, 20_000)])
def test_one_marked_row_survives_in_memory_and_on_disk(layout, shape, tmp_path):
    features = np.random.default_rng(0).standard_normal(shape, np.float32)
    features[:, 1] = np.arange(shape[0]) == 211
    graph = pg.Graph.from_arrays([[0, 1]], layout(features))
    found = Encoder.fit(graph).encode(graph).to_array()
    assert np.flatnonzero(found[:, 1]).tolist() == [211] and 5 < found[211, 1] < 11
    stored = pg.convert(graph, out=tmp_path / "store", memory="1T")
    np.testing.assert_allclose(Encoder.fit(stored).encode(stored).to_array(), found, atol=1e-4)


def test_a_store_gives_the_same_notes_in_fitting_and_predicting(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(mapped, "WINDOW_BYTES", 500)
    data = made("flags", *MEASUREMENTS, "category")
    graph = from_arrays(data)
    model = pg.SGC().fit(pg.convert(graph, out=tmp_path / "first", memory="1T"))
    assert model.notes == pg.SGC().fit(graph).notes and "filled" in str(model.notes)
    data.columns["town"][::80] = "Lima"
    later = pg.convert(from_arrays(data), out=tmp_path / "later", memory="1T")
    capsys.readouterr()
    model.predict(later)
    assert capsys.readouterr().err.count("ignored 3 unseen value(s) in 'town', such as 'Lima'") == 1


def test_one_value_among_empty_cells_is_a_flag():
    found = encoded(np.c_[np.arange(8), [1, np.nan] * 4])
    assert found[0, 1] != found[1, 1]


def test_mostly_zero_columns_stay_sparse():
    rng = np.random.default_rng(0)
    features = sp.random_array((2000, 500), density=0.01, random_state=rng, format="csr")
    features.data = rng.normal(size=features.nnz)
    graph = pg.Graph.from_arrays([], sp.hstack([features, rng.normal(size=(2000, 1))]))
    assert Encoder.fit(graph).encode(graph).num_entries == features.nnz + 2000


@pytest.mark.parametrize(
    "make",
    [pg.SGC, pg.SIGN, lambda: pg.GCN(epochs=3, batch_size=64, self_weight=True)],
    ids=["sgc", "sign", "gcn"],
)
@pytest.mark.parametrize("labelled", [5, 600])
def test_scaling_inside_products_equals_a_scaled_copy(make, labelled, monkeypatch):
    rng = np.random.default_rng(0)
    features = np.float32(3 + rng.uniform(-1, 1, (900, 200)) * np.linspace(1, 9, 200))
    edges, labels = rng.integers(0, 900, (2000, 2)), np.arange(900) % 3
    graph = pg.Graph.from_arrays(edges, features, labels, train=np.arange(labelled))
    expected = make().fit(graph).logits(graph)
    monkeypatch.setattr(measurements, "_WORTH_FOLDING", 0)
    model = make().fit(graph)
    folded = model.encoder.encode(graph)
    assert isinstance(folded, ScaledColumns) and np.shares_memory(folded.raw.matrix, features)
    np.testing.assert_allclose(model.logits(graph), expected, atol=1e-3)
    x = rng.standard_normal((900, 4), np.float32)
    np.testing.assert_allclose(folded.multiply_transposed(x), folded.matrix.T @ x, atol=1e-3)


@pytest.mark.parametrize("cell", [999999, np.nan])
def test_a_large_matrix_is_copied_only_if_a_cell_needs_more(cell):
    features = np.random.default_rng(0).standard_normal((45_000, 100), np.float32)
    graph = pg.Graph.from_arrays([], features.copy())
    encoder = Encoder.fit(graph)
    assert np.shares_memory(encoder.encode(graph).raw.matrix, graph.features)
    features[44_000, 7] = cell
    assert np.abs(encoder.encode(pg.Graph.from_arrays([], features)).to_array()).max() <= 8


@layouts
def test_overrides_apply_to_every_column(layout):
    features = np.c_[np.eye(20)[np.arange(60) % 20], np.arange(60.0)]
    rarity = 1 + np.log(61 / (1 + np.count_nonzero(features, axis=0)))
    np.testing.assert_array_equal(encoded(layout(features), "none"), features)
    for scaling, cells in ("row", features), ("tfidf", features * rarity):
        expected = cells / cells.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(encoded(layout(features), scaling), expected, rtol=1e-5)
    np.testing.assert_allclose(encoded(layout(features), "standard").std(axis=0), 1, rtol=1e-4)


def test_auto_searches_a_mixed_table_and_its_members_open_as_they_were(tmp_path):
    graph = from_arrays(made("flags", "years", "category"))
    model = pg.Auto(trials=10).fit(graph)
    assert {member.encoder.scaling for member in model.members} <= {"auto", "standard", "none"}
    model.save(tmp_path)
    found = pg.load_model(tmp_path).predict_proba(graph)
    np.testing.assert_allclose(found, model.predict_proba(graph), atol=1e-5)


def test_tags_become_flags_and_places_stay_whole():
    columns = {
        "tags": text(["a;b", "B-list; a", "b", None, "a;once", "b-list"]),
        "list": text(["['x', 'y']", "[]", "['y']", "['x']", "[]", "[]"]),
        "place": text(["Salem, Oregon", "Salem, Maine"] * 3),
        "prose": text([f"It was, in short, {word}" for word in "abcdef"]),
    }
    graph = pg.Graph.from_arrays([], num_nodes=6, text_columns=columns)
    encoder = Encoder.fit(graph)
    found = dict(zip(encoder.names, encoder.encode(graph).to_array().T.tolist()))
    assert found == {
        "tags=B-list": [0, 1, 0, 0, 0, 1],
        "tags=a": [1, 1, 0, 0, 1, 0],
        "tags=b": [1, 0, 1, 0, 0, 0],
        "list=x": [1, 0, 0, 1, 0, 0],
        "list=y": [1, 0, 1, 0, 0, 0],
        "place=Salem, Maine": [0, 1] * 3,
        "place=Salem, Oregon": [1, 0] * 3,
    }


def test_a_spelling_means_the_same_whatever_the_other_rows_hold(capsys):
    def table(*towns):
        labels = [town == "Rome" for town in towns]
        return pg.Graph.from_arrays([], labels=labels, text_columns={"town": text(towns)})

    model = pg.Auto(trials=3).fit(table(*["Rome", "Paris"] * 20))
    assert not capsys.readouterr().err
    later = table("ROME", "ROME", "Rome", "paris.", "Lima", "Lima", None)
    found = model.predict_proba(later)
    model.embed(later)
    assert capsys.readouterr().err.count("ignored 2 unseen value(s) in 'town'") == 1
    np.testing.assert_allclose(found[:4], model.predict_proba(table("Rome", "Paris"))[[0, 0, 0, 1]])
    np.testing.assert_array_equal(found[4], found[6])


def test_a_few_more_edges_do_not_move_distant_nodes_and_another_unit_is_noted(tmp_path, capsys):
    data = made("gaussian")
    graph = from_arrays(data)
    pg.SGC(hops=1).fit(graph).save(tmp_path)
    model = pg.load_model(tmp_path)
    grown = replace(data, edges=np.r_[data.edges, [[0, 1]]], weights=np.r_[data.weights, 500])
    far = ~dense.a_hat(graph)[:, :2].any(axis=1)
    expected = model.predict_proba(graph)
    np.testing.assert_allclose(model.predict_proba(from_arrays(grown))[far], expected[far], 1e-5)
    assert "unit" not in capsys.readouterr().err
    for other, factor, tolerance in (
        (data, 1.6, 1e-5),
        *((grown, each, 0.01) for each in (0.4, 2.54, 1000)),
    ):
        found = model.predict_proba(from_arrays(replace(other, weights=other.weights * factor)))
        np.testing.assert_allclose(found[far], expected[far], atol=tolerance)
        assert "another unit" in capsys.readouterr().err


def test_weights_that_were_trained_with_are_required_where_they_count():
    data = made("gaussian")
    graph, unweighted = from_arrays(data), from_arrays(replace(data, weights=None))
    for model in pg.SGC(), pg.MLP(epochs=2, smooth=True):
        assert "trained with edge weights" in refusal(model.fit(graph).predict, unweighted)
    ones = from_arrays(replace(data, weights=np.ones(len(data.edges))))
    for model, later in (pg.MLP(epochs=2), unweighted), (pg.SGC(), ones):
        assert len(model.fit(graph).predict(later)) == 240


def test_a_model_of_identities_refuses_a_graph_without_them():
    data = made()
    model = pg.SGC().fit(from_tables(data))
    renamed = data.ids + "x"
    assert "has none of them" in refusal(model.predict, from_tables(replace(data, ids=renamed)))
    renamed[:2] = data.ids[:2]
    assert "has 2 of them" in refusal(model.predict, from_tables(replace(data, ids=renamed)))
    renamed[:150] = data.ids[:150]
    assert len(model.predict(from_tables(replace(data, ids=renamed)))) == 240


@pytest.mark.parametrize("case", earlier_encoders.CASES)
def test_encoders_of_version_1_predict_as_they_did_and_after_saving_again(case, tmp_path):
    model = pg.load_model(earlier_encoders.FOLDER / case)
    model.save(tmp_path)
    for later, expected in enumerate(np.load(earlier_encoders.FOLDER / f"{case}.npy")):
        graph = earlier_encoders.graph_of(case, later)
        for each in model, pg.load_model(tmp_path):
            np.testing.assert_allclose(each.logits(graph), expected, rtol=1e-5, atol=1e-5)
