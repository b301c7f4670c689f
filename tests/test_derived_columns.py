"""Text, dates and edge columns, against scikit-learn, pandas and the standard library."""

import json
import re
import unicodedata
from collections import Counter
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from reading import dense, load_both, refusal
from sklearn.feature_extraction.text import TfidfVectorizer
from test_export import serve

import paddle_gnn as pg
from paddle_gnn.backend import paddle
from paddle_gnn.cli import main
from paddle_gnn.features.dates import Dates
from paddle_gnn.features.text import Text
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.dates import parse_dates
from paddle_gnn.propagation import blocks
from paddle_gnn.store.diffusing import Diffuser
from paddle_gnn.store.streaming import StreamedRows
from paddle_gnn.training import footprint, standardizing

TOPICS = [["court", "judge", "法院"], ["goal", "match", "足球"], ["paint", "canvas", "绘画"]]
COMMON = [f"word{number}" for number in range(300)]


def tables(nodes=600, seed=0):
    """The title, the date and the amounts received each tell the label; the edges do not."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, nodes)
    days = pd.to_timedelta(300 * labels + rng.integers(0, 400, nodes), "D")
    columns = {
        "id": [f"n{number}" for number in range(nodes)],
        "title": [" ".join([*rng.choice(COMMON, 7), rng.choice(TOPICS[y])]) for y in labels],
        "joined": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
        "email": [f"{rng.bytes(5).hex()}@example.com" for _ in labels],
        "label": np.array(["law", "sport", "art"])[labels],
        "split": rng.choice(["train", "val", "test"], nodes, p=[0.5, 0.2, 0.3]),
    }
    source, target = rng.integers(0, nodes - 1, (2, 6 * nodes))
    seconds = pd.to_timedelta(rng.integers(0, 10**7, len(source)), "s")
    edges = {
        "source": np.array(columns["id"])[source],
        "target": np.array(columns["id"])[target],
        "amount": (5.0 ** labels[target] * rng.lognormal(0, 0.5, len(source))).round(2),
        "sent": (pd.Timestamp("2024-01-01") + seconds).astype(str),
        "channel": rng.choice(["card", "wire"], len(source)),
    }
    return pd.DataFrame(columns), pd.DataFrame(edges)


def saved(folder, nodes, edges):
    folder.mkdir(exist_ok=True)
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return folder


def terms_of(text, ngrams):
    """The rules in export.json, for Latin and Chinese."""
    text, terms = unicodedata.normalize("NFKC", text).lower(), []
    for run in re.findall("[一-鿿]+", text):
        terms += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    for word in (f" {each} " for each in re.findall(r"[^\W_一-鿿]+", text)):
        sizes = [size for size in (3, 4, 5) if ngrams and size < len(word)]
        terms += [word, *(word[at : at + n] for n in sizes for at in range(len(word) - n + 1))]
    return terms


@pytest.mark.parametrize("words", [2, 12])
def test_text_is_scikit_learns_tfidf(words):
    rng = np.random.default_rng(0)
    vocabulary = [*COMMON, "Été", "ＡＢＣ", "图神经网络", "a", "x-ray", "Привет!", "中文abc"]
    texts = np.unique([" ".join(rng.choice(vocabulary, words)) for _ in range(9000)])
    part = Text.fit("title", TextColumn(np.arange(len(texts)), texts))
    oracle = TfidfVectorizer(
        analyzer=lambda text: terms_of(text, words == 2), min_df=2, sublinear_tf=True
    )
    expected = oracle.fit_transform(texts)
    assert part.terms == oracle.get_feature_names_out().tolist()
    assert abs(part.encoder()(texts.tolist()) - expected).max() < 1e-5


SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y/%m/%d %H:%M",
    "%Y年%m月%d日",
    "%Y年%m月%d日 %H时%M分%S秒",
    "%d/%m/%Y",
    "%d.%m.%Y %H:%M",
    "%d-%b-%y",
    "%B %d, %Y %I:%M %p",
    "%a, %d %b %Y %H:%M:%S %z",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_are_read_as_strptime_reads_them(spelling):
    start = datetime(1990, 1, 1, tzinfo=timezone(timedelta(hours=-3.5)))
    steps = np.random.default_rng(0).integers(0, 10**9, 300).tolist()
    cells = [(start + timedelta(seconds=step)).strftime(spelling) for step in steps]
    read = [datetime.strptime(cell, spelling) for cell in cells]
    expected = [each.replace(tzinfo=each.tzinfo or timezone.utc).timestamp() for each in read]
    np.testing.assert_array_equal(parse_dates(cells, "dmy"), expected)


def test_a_day_and_month_that_could_be_swapped_are_a_question(tmp_path):
    nodes, edges = tables(60)
    nodes["joined"] = [f"0{1 + row % 9}/0{1 + row % 7}/2021" for row in range(60)]
    saved(tmp_path, nodes, edges)
    assert "--date-order" in refusal(load_both, tmp_path)
    for order in ("dmy", "mdy"):
        (part,) = pg.SGC().fit(load_both(tmp_path, date_order=order)).encoder.parts_of(Dates)
        expected = pd.to_datetime(nodes["joined"], dayfirst=order == "dmy").mean()
        assert part.centre == pytest.approx(expected.timestamp())


def test_a_date_goes_on_past_the_training_range(tmp_path):
    graph = pg.load(saved(tmp_path, *tables()), quiet=True)
    (part,) = pg.SGC().fit(graph).encoder.parts_of(Dates)
    times = part.encode(parse_dates(["2022-01-01", "2026-01-01", "2030-01-01"], None))[:, 0]
    assert times[2] - times[1] == pytest.approx(times[1] - times[0], rel=1e-4)


def test_edge_columns_are_summed_up_as_pandas_does(tmp_path):
    nodes, edges = tables()
    edges = pd.concat([edges, edges[:500]], ignore_index=True)
    edges.loc[::7, "amount"] = np.nan
    graph = load_both(saved(tmp_path, nodes, edges))
    ours = pd.DataFrame(graph.edge_summary.matrix, graph.node_ids(), graph.edge_summary.names)
    latest = edges.melt("sent", ["source", "target"]).groupby("value")["sent"].max()
    edges["age"] = pd.to_datetime(latest).quantile(0.95, interpolation="higher") - pd.to_datetime(
        edges["sent"]
    )
    edges["age"], edges["wire"] = edges["age"] / pd.Timedelta(days=1), edges["channel"] == "wire"
    edges["late"] = pd.to_datetime(edges["sent"]).dt.hour >= 18
    edges["free"] = pd.to_datetime(edges["sent"]).dt.dayofweek >= 5
    for end, verb in (("source", "sent"), ("target", "received")):
        groups = edges.groupby(end)
        for name, expected in {
            f"edges {verb}": groups.size(),
            f"total amount {verb}": groups["amount"].sum(),
            f"mean amount {verb}": groups["amount"].mean(),
            f"least amount {verb}": groups["amount"].min(),
            f"greatest amount {verb}": groups["amount"].max(),
            f"days since the last edge {verb} (sent)": groups["age"].min(),
            f"share of edges {verb} in the evening (sent)": groups["late"].mean(),
            f"share of edges {verb} at weekends (sent)": groups["free"].mean(),
            f"edges {verb} with channel=wire": groups["wire"].sum(),
        }.items():
            np.testing.assert_allclose(ours[name][expected.index], expected, 1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("kept", "least"), [("title", 0.9), ("joined", 0.7), ("amount", 0.9)], ids=str
)
def test_each_kind_alone_tells_the_label(kept, least, tmp_path):
    unwanted = {"title", "joined", "amount"} - {kept}
    frames = (each.drop(columns=list(unwanted), errors="ignore") for each in tables())
    graph = pg.load(saved(tmp_path, *frames), quiet=True)
    model = pg.SGC(hops=0).fit(graph)
    assert model.score(graph) > least
    assert any("left out the text column 'email'" in note for note in model.notes)


def test_names_that_repeat_within_a_class_are_no_leak(tmp_path):
    nodes, edges = tables()
    train = nodes[nodes["split"] == "train"]
    nodes.loc[train.index[:120], "title"] = (
        train["title"][:120]
        .groupby(train["label"])
        .transform(lambda titles: np.repeat(titles.to_numpy(), 2)[: len(titles)])
    )
    assert "title" in pg.load(saved(tmp_path, nodes, edges), quiet=True).text_columns


@pytest.mark.parametrize("leak", ["copy", "code", "pair", "flag"])
def test_an_edge_column_that_gives_the_label_away_is_left_out(leak, tmp_path):
    nodes, edges = tables()
    edges["extra"] = edges["source"].map(nodes.set_index("id")["label"])
    if leak == "code":
        edges["extra"] = edges["extra"].factorize()[0]
    if leak == "pair":
        edges["extra"] += "-" + edges["target"].map(nodes.set_index("id")["label"])
    if leak == "flag":
        edges["extra"] = (np.arange(len(edges)) % 50 == 0).astype(int)
        flagged = edges[edges["extra"] == 1][["source", "target"]].stack()
        nodes["label"] = nodes["id"].isin(flagged).astype(int)
    model = pg.SGC().fit(pg.load(saved(tmp_path, nodes, edges), quiet=True))
    assert "left out the edge column 'extra': it gives the label away" in model.notes
    assert not any("extra" in name for name in model.encoder.names)


def test_serial_numbers_and_what_only_labelled_nodes_have_are_left_out(tmp_path):
    nodes, edges = tables()
    nodes = nodes.sort_values("label").drop(columns="split")
    nodes["ref"] = [f"CUST-{row:05d}" for row in range(len(nodes))]
    nodes["banned"] = nodes["joined"].where(nodes["label"] == "art")
    nodes["label"] = (nodes["label"] == "art").astype(str).where(nodes.index % 3 > 0)
    nodes["remark"] = nodes["title"] + " is " + nodes["label"]
    edges["txn"] = 1000 + np.arange(len(edges))
    graph = pg.load(saved(tmp_path, nodes, edges), drop_columns="channel", quiet=True)
    names = " ".join(pg.SGC().fit(graph).encoder.names)
    assert "in title" in names and "amount" in names
    assert not [each for each in ("in ref", "banned", "remark", "txn", "channel") if each in names]


def test_a_stray_time_moves_no_other_node_and_unreadable_times_are_refused(tmp_path):
    nodes, edges = tables()
    graph = pg.load(saved(tmp_path, nodes, edges), quiet=True)
    hint = {"roles_hint": graph.read_options, "quiet": True}
    edges.loc[0, "sent"] = "9999-12-31"
    later = pg.load(saved(tmp_path, nodes, edges), **hint)
    assert np.nanpercentile(np.abs(later.edge_summary.matrix - graph.edge_summary.matrix), 99) < 1
    assert "'sent'" in refusal(pg.load, saved(tmp_path, nodes, edges.assign(sent=17e8)), **hint)


def test_pieces_of_a_short_text_are_explained_as_its_words(tmp_path):
    nodes, edges = tables()
    nodes["title"] = nodes["title"].str.split().str[-2:].str.join(" ")
    graph = pg.load(saved(tmp_path, nodes, edges), quiet=True)
    why = pg.SGC().fit(graph).explain(graph, "n3")
    own = {each.name for each in why.features if each.own and each.name.endswith("in title")}
    assert own == {f"the word {word!r} in title" for word in nodes["title"][3].split()}
    assert all(each.name.startswith("the word") for each in why.features if "in title" in each.name)


def test_names_that_only_sometimes_repeat_keep_their_words(tmp_path):
    nodes, edges = tables(1500)
    owners = np.random.default_rng(0).integers(0, 500, len(nodes))
    nodes = nodes[["id", "label"]].assign(
        shop=[f"{n}号 {y}" for n, y in zip(owners, nodes["label"])]
    )
    graph = pg.load(saved(tmp_path, nodes, edges[["source", "target"]]), quiet=True)
    assert pg.SGC(hops=0).fit(graph).score(graph) > 0.85


@pytest.mark.parametrize("directed", [False, True])
def test_kinds_of_edge_are_weighed_as_a_column_of_weights_would_be(directed, tmp_path, capsys):
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    nodes = pd.DataFrame({"id": range(900), "x": labels + rng.normal(0, 2, 900), "label": labels})
    source, is_friend = rng.integers(0, 900, 9000), rng.random(9000) < 0.5
    target = (source + 3 * rng.integers(0, 300, 9000) + ~is_friend * rng.integers(1, 3, 9000)) % 900
    kinds = np.where(is_friend, "friend", "rival")
    edges = pd.DataFrame(
        {"source": source, "target": target, "day": rng.choice(["a", "b"], 9000), "kind": kinds}
    )
    graph = pg.load(data := saved(tmp_path / "data", nodes, edges), directed=directed, quiet=True)
    model = pg.SGC(weigh_edge_kinds=True, smooth=True).fit(graph)
    assert model.encoder.kind_weights.weights == {"friend": 1, "rival": 0.05}
    assert pg.fit(graph).score(graph) > 0.95 > 0.6 > pg.SGC().fit(graph).score(graph)

    weights = edges["kind"].map(model.encoder.kind_weights.weights).to_numpy("f4")
    by_hand = pg.Graph.from_arrays(np.c_[source, target], weights=weights, directed=directed)
    np.testing.assert_allclose(
        model.context(graph).graph.adjacency.weights, by_hand.adjacency.weights
    )
    model.save(tmp_path / "model")
    loaded, expected = pg.load_model(tmp_path / "model"), model.predict_proba(graph)
    stored = pg.convert(data, out=tmp_path / "store", directed=directed, memory="1T", quiet=True)
    np.testing.assert_allclose(loaded.predict_proba(stored), expected, atol=1e-4)
    why = loaded.explain(graph, 5)
    assert why.probability == pytest.approx(expected[5].max(), abs=1e-4)
    loaded.export(tmp_path / "served")
    served = serve(tmp_path / "served", graph, np.c_[source, target], weights)
    np.testing.assert_allclose(served, expected, atol=1e-3)
    plain = pg.load(saved(tmp_path / "plain", nodes, edges[["source", "target"]]), quiet=True)
    assert "'kind'" in refusal(loaded.predict, plain)

    def later(edges):
        return pg.load(
            saved(tmp_path / "later", nodes, edges), roles_hint=loaded.read_options, quiet=True
        )

    assert "as in training" in refusal(loaded.predict, later(edges.assign(kind="pal")))
    for changed, words in ((edges.replace("friend", "pal"), "never saw"), (edges[:0], "no edges")):
        loaded.predict(later(changed))
        assert words in capsys.readouterr().err


def test_edges_in_another_unit_get_a_note(tmp_path, capsys):
    nodes, edges = tables()
    model = pg.SGC().fit(pg.load(saved(tmp_path, nodes, edges), quiet=True))
    nodes, edges = tables(seed=1)
    for factor in (1, 100):
        later = saved(tmp_path, nodes, edges.assign(amount=factor * edges["amount"]))
        model.predict(pg.load(later, roles_hint=model.read_options, quiet=True))
        assert ("amount" in capsys.readouterr().err) == (factor > 1)


def test_a_few_later_edges_are_converted_as_the_model_read_its_own(tmp_path):
    nodes, edges = tables()
    model = pg.SGC().fit(pg.load(saved(tmp_path / "data", nodes, edges), quiet=True))
    model.save(tmp_path / "run")
    later = saved(tmp_path / "later", nodes, edges[edges["channel"] == "card"][:3])
    words = [later, "--for-model", tmp_path / "run", "--out", tmp_path / "store"]
    assert main(["convert", *map(str, words)]) == 0
    expected = model.predict_proba(pg.load(later, roles_hint=model.read_options, quiet=True))
    found = model.predict_proba(pg.load(tmp_path / "store", quiet=True))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_model_that_counts_repeats_refuses_a_table_without_them(tmp_path):
    nodes, edges = tables()
    nodes, edges = nodes[["id", "label"]], edges[["source", "target"]]
    is_art = edges["source"].map(nodes.set_index("id")["label"]) == "art"
    graph = pg.load(saved(tmp_path, nodes, edges.loc[edges.index.repeat(2 + 3 * is_art)]))
    model = pg.SGC(hops=0).fit(graph)
    assert model.score(graph) > 0.5
    later = pg.load(saved(tmp_path, nodes, edges), roles_hint=model.read_options, quiet=True)
    assert "counts repeated edges" in refusal(model.predict, later)


def test_the_order_of_rows_a_store_and_saving_change_nothing(tmp_path):
    nodes, edges = tables()
    graph = pg.load(saved(tmp_path / "data", nodes, edges), quiet=True)
    model = pg.SGC().fit(graph)
    expected = model.predict_proba(graph)
    model.save(tmp_path / "model")
    np.testing.assert_allclose(
        pg.load_model(tmp_path / "model").predict_proba(graph), expected, atol=1e-6
    )
    pg.convert(tmp_path / "data", out=tmp_path / "store", quiet=True)
    stored = pg.load(tmp_path / "store", memory="4G", quiet=True)
    np.testing.assert_allclose(pg.SGC().fit(stored).predict_proba(stored), expected, atol=2e-3)
    turned = pg.load(saved(tmp_path / "turned", nodes[::-1], edges[::-1]), quiet=True)
    np.testing.assert_allclose(
        pg.SGC().fit(turned).predict_proba(turned)[::-1], expected, atol=2e-3
    )


@pytest.mark.parametrize(("kind", "directed"), [(pg.SGC, False), (pg.SIGN, True)])
def test_text_that_does_not_fit_in_memory_is_streamed(kind, directed, tmp_path, monkeypatch):
    nodes, edges = tables()
    data = saved(tmp_path / "data", nodes, edges.assign(weight=1 + edges.index % 3))
    graph = pg.load(data, directed=directed, quiet=True)
    stored = pg.convert(data, out=tmp_path / "store", directed=directed, memory="1T", quiet=True)

    def exact_variance(centred, _):
        return np.square(centred.multiply(np.eye(centred.shape[1], dtype="f4"))).sum(1).mean()

    monkeypatch.setattr(standardizing, "_probed_variance", exact_variance)
    expected = kind().fit(graph).predict_proba(graph)
    monkeypatch.setattr(footprint, "fits", lambda *_: False)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100_000)
    monkeypatch.setattr(Diffuser, "features", None)  # which would make the terms dense
    monkeypatch.setattr(
        StreamedRows, "_panels", lambda _, x: np.array_split(x, min(len(x.T), 2), 1)
    )
    np.testing.assert_allclose(kind().fit(stored).predict_proba(stored), expected, atol=2e-3)


def test_the_command_predicts_other_tables_and_needs_their_edge_columns(tmp_path, capsys):
    run, out = str(tmp_path / "run"), str(tmp_path / "out.csv")
    data = saved(tmp_path / "data", *tables())
    pg.SGC(hops=0).fit(pg.load(data, quiet=True)).save(run)
    nodes, edges = tables(seed=1)
    later = saved(tmp_path / "later", nodes.drop(columns=["label", "split"]), edges)
    assert main(["predict", run, str(later), "--out", out]) == 0
    assert (pd.read_csv(out)["label"] == nodes["label"]).mean() > 0.9
    saved(later, nodes, edges.drop(columns="amount"))
    assert main(["predict", run, str(later), "--out", out]) != 0
    assert "amount" in capsys.readouterr().err


def test_explanations_name_words_and_values_and_whose_they_are(tmp_path):
    nodes, edges = tables()
    graph = pg.load(saved(tmp_path, nodes, edges), quiet=True)
    why = pg.SGC().fit(graph).explain(graph, "n3")
    own = {each.name: each.value for each in why.features if each.own}
    words = {match[1] for name in own if (match := re.match("the word '(.*)' in title", name))}
    assert words == {*nodes["title"][3].split()}
    assert own["joined"] == nodes["joined"][3]
    mean = edges["amount"][edges["target"] == "n3"].mean()
    assert float(own["mean amount received"]) == pytest.approx(mean, rel=1e-4)
    total = sum(each.contribution for each in why.features)
    assert total + why.bias == pytest.approx(why.logit, abs=1e-3)


@pytest.mark.parametrize("model", [pg.SGC(structure=True), pg.GCN(epochs=10)], ids=["sgc", "gcn"])
def test_an_exported_program_needs_only_what_its_manifest_describes(model, tmp_path):
    nodes, edges = tables()
    graph = pg.load(saved(tmp_path / "data", nodes, edges), quiet=True)
    model.fit(graph).export(tmp_path / "served")
    manifest = json.loads((tmp_path / "served" / "export.json").read_text())
    assert set(manifest["how_to_make"]) == {"times", "terms", "edge_summary"}
    title = manifest["terms"]["title"]
    number = {term: position for position, term in enumerate(title["terms"])}
    landmarks = {name: position for position, name in enumerate(manifest["codes"].get("id", ()))}
    inputs = {
        "codes": np.array([[landmarks.get(name, -1)] for name in nodes["id"]]),
        "times": np.array([[pd.Timestamp(cell).timestamp()] for cell in nodes["joined"]]),
        "edge_summary": graph.edge_summary.matrix,
        "nodes": np.array([len(nodes)]),
        "terms": [
            (node, number[term], count)
            for node, text in enumerate(nodes["title"])
            for term, count in Counter(terms_of(text, title["ngrams"])).items()
            if term in number
        ],
        "edges": np.column_stack([edges[end].str[1:].astype(int) for end in ("source", "target")]),
        "weights": np.ones(len(edges), np.float32),
    }
    files = (str(tmp_path / "served" / f"inference.{x}") for x in ("json", "pdiparams"))
    config = paddle.inference.Config(*files)
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    for name in manifest["inputs"]:
        predictor.get_input_handle(name).copy_from_cpu(np.array(inputs[name], order="C"))
    predictor.run()
    served = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    np.testing.assert_allclose(served, model.predict_proba(graph), atol=1e-4)


def tiny_text_model(folder):
    """A sentence encoder that looks up a vector for each word."""
    onnx, tokenizers = pytest.importorskip("onnx"), pytest.importorskip("tokenizers")
    pytest.importorskip("onnxruntime")
    words = ["[PAD]", "[UNK]", *COMMON, *(word for topic in TOPICS for word in topic)]
    numbers = {word: position for position, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    network = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 13]> lookup (int64[N, T] input_ids)'
        " => (float[N, T, 8] vectors) { vectors = Gather(table, input_ids) }"
    )
    table = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    network.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(network, folder / "model.onnx")
    return dict(zip(words, table))


def test_a_text_model_gives_the_mean_of_its_token_vectors(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    vectors = tiny_text_model(tmp_path / "encoder")
    nodes, edges = tables()
    graph = pg.load(saved(tmp_path / "data", nodes, edges), quiet=True)
    model = pg.SGC(text_model=str(tmp_path / "encoder")).fit(graph)
    model.save(tmp_path / "model")
    model = pg.load_model(tmp_path / "model")
    columns = np.array(model.encoder.names) == "the meaning of title"
    ours = dense(model.encoder.encode(graph).to_scipy())[:, columns]
    sums = np.array([sum(map(vectors.get, title.split())) for title in nodes["title"]])
    expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    np.testing.assert_allclose(ours / model.encoder.factors[columns], expected, atol=1e-4)
