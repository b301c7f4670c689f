"""Labels, splits, features and leaks in tables. Every graph is read into memory and a store."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from reading import by_id, csv_text, edges_of, labels_of, load_both, refusal, write

import paddle_gnn as pg
from paddle_gnn.store import text

N = 120
EDGES = [(n, (n + 3) % N) for n in range(N)]
EDGES_CSV = csv_text("source,target", EDGES)
CLASSES = np.arange(N) % 3
WORDS = np.array(["art", "law", "sport"])


def people(**columns):
    """Nodes from 90 on have no label."""
    x = np.random.default_rng(0).normal(size=N).round(2)
    labels = np.where(np.arange(N) < 90, WORDS[CLASSES], None)
    return pd.DataFrame({"id": range(N), "label": labels, "x": x, **columns})


def load(folder, frame, **options):
    return load_both(
        write(folder, nodes_csv=frame.to_csv(index=False), edges_csv=EDGES_CSV), **options
    )


def columns_of(graph):
    return [*(graph.feature_names or ()), *graph.text_columns]


def labelled_only(values, blank=None):
    return [value if n < 90 else blank for n, value in enumerate(values)]


LEAKS = {
    "recoded": {"code": labelled_only(7 - CLASSES)},
    "recoded for all": {"name": np.array(["Kunst", "Recht", "Sport"])[CLASSES]},
    "respelled": {
        "name": labelled_only(
            [WORDS[c].upper() if n % 2 else WORDS[c] for n, c in enumerate(CLASSES)]
        )
    },
    "recoded as fractions": {"mean": np.array([0.13, 0.27, 0.55])[CLASSES]},
    "subclass or pending": {
        "sub": [f"s{n % 9}" if n < 90 else ["pending", "tbd"][n % 2] for n in range(N)]
    },
    "one-hot": {f"is_{c}": labelled_only(1 * (c == CLASSES), 0) for c in range(3)},
    "one-hot but one": {f"is_{c}": 1 * (c == CLASSES) for c in range(2)},
    "one flag": {"is_art": labelled_only(1 * (CLASSES == 0), 0)},
    "bits": {"low": labelled_only(CLASSES % 2), "high": labelled_only(CLASSES // 2)},
    "list": {"hot": labelled_only(map(str, np.eye(3, dtype=int)[CLASSES].tolist()))},
    "subclass": {"sub": labelled_only([f"s{n % 9}" for n in range(N)])},
    "subclass or unknown": {"sub": labelled_only([f"s{n % 9}" for n in range(N)], "unknown")},
    "numbered subclass": {"sub": labelled_only(np.arange(N) % 9, -1)},
    "superclass": {"group": labelled_only(np.where(CLASSES == 0, "soft", "hard"))},
    "score": {"score": labelled_only(CLASSES + np.linspace(0, 0.9, N))},
    "copy with slips": {"old": labelled_only(WORDS[(CLASSES + (np.arange(N) % 40 == 0)) % 3])},
}


@pytest.mark.parametrize("name", LEAKS)
@pytest.mark.parametrize("apart", [False, True])
def test_the_label_again_is_left_out_and_named(tmp_path, name, apart):
    frame = people(**LEAKS[name])
    if apart:
        frame[["id", "label"]].dropna().to_csv(write(tmp_path) / "labels.csv", index=False)
        frame = frame.drop(columns="label")
    graph = load(tmp_path, frame)
    assert columns_of(graph) == ["x"]
    assert all(f"column {column!r} is left out" in str(graph.notes) for column in LEAKS[name])
    assert len(columns_of(load(tmp_path, frame, feature_columns=["x", *LEAKS[name]]))) > 1


def test_a_column_named_as_the_label_in_another_table(tmp_path):
    write(tmp_path, labels_csv="id,label\n0,a\n1,b\n")
    assert columns_of(load(tmp_path, people())) == ["x"]


def test_honest_columns_stay(tmp_path):
    random = np.random.default_rng(0)
    honest = {
        "town": [f"t{n % 9}" for n in range(N)],
        "flag": 1 * (CLASSES == 0),
        "size": CLASSES + np.linspace(0, 0.9, N),
        "patchy": np.where(random.random(N) < 0.3, None, [f"p{n % 6}" for n in range(N)]),
        "asked later": labelled_only(random.choice(["yes", "no"], N)),
    }
    assert sorted(columns_of(load(tmp_path, people(**honest)))) == sorted(["x", *honest])


@pytest.mark.parametrize("name", ["recoded", "one-hot", "subclass"])
@pytest.mark.parametrize("seed", range(3))
def test_test_labels_play_no_part_in_finding_leaks(tmp_path, name, seed):
    parts = np.repeat(["train", "val", "test", ""], [45, 15, 30, 30])
    frame = people(split=parts, town=[f"t{n % 9}" for n in range(N)], **LEAKS[name])
    frame.loc[parts == "test", "label"] = np.random.default_rng(seed).choice(
        [*WORDS, ""][3 * (seed == 0) :], 30
    )
    assert columns_of(load(tmp_path, frame)) == ["x", "town"]


def test_a_leak_of_a_rare_class_among_few_labels_in_a_large_table(tmp_path):
    count = 150_000
    labels = np.where(
        np.arange(count) % 500 == 0, np.where(np.arange(count) % 5000 == 0, "bad", "ok"), ""
    )
    frame = pd.DataFrame({"id": range(count), "label": labels, "banned": 1 * (labels == "bad")})
    frame["rare"] = np.where(np.arange(count) == 77_777, "2.5", "")
    graph = load(tmp_path, frame)
    assert columns_of(graph) == ["rare"] and graph.features[77_777, 0] == 2.5


@pytest.mark.parametrize(
    "mark", ["unknown", "?", "N/A", "nan", "未知", "Unlabeled", "-100", "-1", "-999"]
)
@pytest.mark.parametrize("names", [["art", "law"], [0, 1]])
def test_the_usual_marks_mean_unlabelled(tmp_path, mark, names):
    frame = pd.DataFrame({"id": range(N), "label": [*names, mark] * (N // 3)})
    assert labels_of(load(tmp_path, frame))[:3] == [*names, None]
    assert str(labels_of(load(tmp_path, frame, unlabelled="none"))[2]) == mark
    chosen = load(tmp_path, frame, unlabelled=f"{names[0]}")
    assert [str(label) for label in labels_of(chosen)[:3]] == ["None", str(names[1]), mark]
    assert (
        load(tmp_path, frame, roles_hint=chosen.read_options).classes.tolist()
        == chosen.classes.tolist()
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "1.0", "2"], [1, 1, 2]),
        (["01", "1", "2"], [1, 1, 2]),
        (["-2", "-1", "0"], [-2, -1, 0]),
        (["-100", "100", "100"], [-100, 100, 100]),
        (["-1", "1", "-100"], [-1, 1, None]),
        (["+", "-", "?"], ["+", "-", None]),
        (["none", "mild", "NA"], ["none", "mild", "NA"]),
    ],
)
def test_spellings_and_scales_of_classes(tmp_path, cells, expected):
    frame = pd.DataFrame({"id": range(N), "label": cells * (N // 3)})
    assert labels_of(load(tmp_path, frame))[:3] == expected


def test_marks_in_arrays(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 1]], labels=[-1, 0, 1, -100])
    assert labels_of(load_both(tmp_path)) == [None, 0, 1, None]
    assert labels_of(load_both(tmp_path, unlabelled=-100)) == [-1, 0, 1, None]
    assert labels_of(pg.Graph.from_arrays([], labels=["a", "?", "NA"])) == ["a", None, "NA"]


PARTS = np.repeat(["train", "val", "test"], [60, 15, 45])


@pytest.mark.parametrize("form", ["{}", "{}_mask", "mask_{}", "is_{}", "in_{}", "{}Set"])
@pytest.mark.parametrize("kind", [int, bool])
def test_mask_columns_are_the_split(tmp_path, form, kind):
    masks = {form.format(part): (part == PARTS).astype(kind) for part in ("train", "val", "test")}
    graph = load(tmp_path, people(**masks))
    assert graph.split.val.tolist() == list(range(60, 75)) and columns_of(graph) == ["x"]


def test_words_named_train_and_test_stay_features(tmp_path):
    flags = np.random.default_rng(0).integers(0, 2, (2, N))
    assert columns_of(load(tmp_path, people(train=flags[0], test=flags[1]))) == [
        "x",
        "train",
        "test",
    ]


def test_a_split_in_files_of_its_own_is_used_or_refused(tmp_path):
    column = write(tmp_path / "a", split_csv=csv_text("id,split", [*enumerate(PARTS)][::-1]))
    lists = write(
        tmp_path / "b", **{f"{p}_txt": csv_text("", np.argwhere(p == PARTS)) for p in set(PARTS)}
    )
    for folder in (column, lists):
        graph = load(folder, people())
        assert sorted(graph.node_ids(graph.split.val)) == list(range(60, 75))
    np.save(tmp_path / "train_idx.npy", np.arange(9))
    assert "train_idx.npy" in refusal(load, tmp_path, people())
    assert load(tmp_path, people(), split="none").split.is_drawn
    np.savez(tmp_path / "g.npz", edges=EDGES, labels=CLASSES, split=PARTS)
    assert "'split'" in refusal(load_both, tmp_path / "g.npz")


def test_ogbs_pickled_split_and_rows_of_zeros(tmp_path):
    files = {
        "edge": "0,1\n",
        "node-label": "1,1\n0,0\nnan,nan\n",
        "num-node-list": "3\n",
        "node-feat": "1,\n2,\n3,\n",
    }
    write(
        tmp_path / "raw",
        **{f"{name}_csv_gz": gzip.compress(text.encode()) for name, text in files.items()},
    )
    write(tmp_path / "split" / "time", dict_pt=b"")
    assert "dict.pt" in refusal(load_both, tmp_path)
    graph = load_both(tmp_path, split="none")
    assert graph.labels.tolist() == [[1, 1], [0, 0], [-1, -1]] and graph.num_features == 1


@pytest.mark.parametrize(
    "option",
    [
        {"node_sheet": "a"},
        {"feature_rows": "id"},
        {"first_id": 1},
        {"split_index": 0},
        {"label": "none", "unlabelled": "0"},
    ],
)
def test_an_option_without_effect_is_refused(tmp_path, option):
    assert [*option][-1].replace("_", "-") in refusal(load, tmp_path, people(), **option)


VECTORS = np.random.default_rng(0).normal(size=(N, 4)).round(3)


@pytest.mark.parametrize(
    "written",
    [
        lambda row: str(row.tolist()),
        lambda row: str(row),
        lambda row: repr(row.astype(np.float32)),
        lambda row: ";".join(map(str, row)),
        lambda row: ";".join(map(str, row)).replace(".", ","),
        lambda row: " ".join(map(str, row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_numbers_in_one_cell(tmp_path, written):
    graph = load(tmp_path, people(**{"v:float[]": ["", *map(written, VECTORS[1:])]}))
    np.testing.assert_allclose(graph.features[:, 1:], [[np.nan] * 4, *VECTORS[1:]], atol=1e-6)
    later = people(**{"v:float[]": ""})
    assert load(tmp_path, later, roles_hint=graph.read_options).feature_names == graph.feature_names


@pytest.mark.parametrize(
    "kind",
    [
        pa.list_(pa.int8()),
        pa.list_(pa.int64(), 4),
        pa.large_list(pa.float32()),
        pa.list_(pa.bool_()),
    ],
)
def test_typed_lists_and_float16(tmp_path, kind):
    flags = pa.array((VECTORS > 0).tolist()).cast(pa.list_(kind.value_type)).cast(kind)
    half = pa.array(VECTORS[:, 0].astype(np.float16))
    pq.write_table(pa.table({"id": range(N), "v": flags, "half": half}), tmp_path / "n.parquet")
    graph = load_both(nodes=tmp_path / "n.parquet", edges=EDGES)
    np.testing.assert_array_equal(graph.features, np.c_[VECTORS > 0, half])


def test_lists_of_codes_are_tags_and_a_bad_list_is_named(tmp_path):
    codes = [list(range(n % 4, 5)) for n in range(N)]
    assert list(
        load_both(nodes={"id": range(N), "codes": codes}, edges=EDGES, label="none").text_columns
    ) == ["codes"]
    cells = ["[0.5, 1.5]"] * (N - 1) + ["[0.5, oops]"]
    assert "row 120" in refusal(load, tmp_path, people(v=cells))


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000])
@pytest.mark.parametrize("order", [np.arange(N), np.random.default_rng(0).permutation(N)])
def test_unix_times_keep_their_differences(tmp_path, start, order):
    times = np.append(start + order[:-1], 0)
    sp.save_npz(write(tmp_path) / "words.npz", sp.eye_array(N, format="csr"))
    assert [
        row[1] for row in by_id(load(tmp_path, people(created=times))).values()
    ] == times.tolist()
    assert pg.Graph.from_arrays([], times).features.ravel().tolist() == times.tolist()
    assert load(tmp_path, people()).features.dtype == np.float32


def test_a_row_number_is_left_out_in_any_order(tmp_path):
    frame = people(position=np.arange(1, N + 1), rank=np.arange(N))
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        assert columns_of(load(tmp_path / str(rows.id.iloc[0]), rows)) == ["x", "rank"]


def test_a_column_of_very_many_values_is_kept_on_disk_too(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_HELD_BYTES", 10_000)
    count = 240_000
    shops = np.where(np.arange(count) % 2, np.arange(count), np.arange(count) % 6)
    frame = pd.DataFrame({"id": range(count), "shop": [f"shop {n}" for n in shops]})
    assert len(load(tmp_path, frame).text_columns["shop"].values) == count // 2 + 3


def test_neo4js_column_types(tmp_path):
    frame = people(
        **{"secret:IGNORE": CLASSES, "zip:string": 10115 + CLASSES % 2 * (np.arange(N) % 5)}
    )
    graph = load(tmp_path, frame)
    assert graph.feature_names == ("x",) and list(graph.text_columns) == ["zip:string"]


def test_parquet_parts_whose_types_differ_and_hive_folders(tmp_path):
    parts = {
        "city=New%20York/part-0": {"id": pa.array([0, 1], pa.int32()), "x": [1, 2]},
        "city=Oslo/part-0": {"x": [2.5, None], "id": [2, 2**40]},
        "city=__HIVE_DEFAULT_PARTITION__/part-0": {"id": [4], "x": pa.nulls(1)},
    }
    for name, columns in parts.items():
        write((file := tmp_path / "nodes" / f"{name}.parquet").parent, _SUCCESS="")
        pq.write_table(pa.table(columns), file)
    graph = load_both(write(tmp_path, edges_csv=f"0,{2**40}\n"))
    assert graph.node_ids().tolist() == [0, 1, 2, 2**40, 4]
    np.testing.assert_array_equal(graph.features.ravel(), [1, 2, 2.5, np.nan, np.nan])
    codes, values = graph.text_columns["city"]
    assert (codes.tolist(), values.tolist()) == ([0, 0, 1, 1, -1], ["New York", "Oslo"])


def test_the_folder_of_pgls_competitions(tmp_path):
    train = [(n, CLASSES[n]) for n in range(50, 0, -2)]
    write(tmp_path, train_csv=csv_text("nid,label", train), test_csv=csv_text("nid", [[7], [9]]))
    write(tmp_path, edges_csv=csv_text("", EDGES), sample_submission_csv="nid,label\n7,0\n")
    np.save(tmp_path / "feat.npy", np.arange(N) + 0.5)
    graph = load_both(tmp_path)
    assert by_id(graph) == {n: [n + 0.5] for n in range(N)}
    assert {(n, y) for n, y in zip(graph.node_ids(), labels_of(graph)) if y is not None} == set(
        train
    )


@pytest.mark.parametrize("answers", [False, True])
def test_train_beside_test(tmp_path, answers):
    frame = people().assign(label=WORDS[CLASSES])
    test = frame[90:] if answers else frame[90:].drop(columns="label")
    write(
        tmp_path,
        train_csv=frame[:90].to_csv(index=False),
        test_csv=test.iloc[:, ::-1].to_csv(index=False),
    )
    write(tmp_path, edges_csv=EDGES_CSV)
    for graph in (
        load_both(tmp_path),
        load_both(nodes=[tmp_path / "train.csv", tmp_path / "test.csv"], edges=EDGES),
    ):
        np.testing.assert_allclose(graph.features.ravel(), frame.x, atol=1e-6)
        assert graph.split.train.max() < 90
        assert (graph.split.test.tolist() == list(range(90, N))) == answers


def test_a_label_file_that_lists_only_the_labelled_nodes(tmp_path):
    write(tmp_path, labels_csv="id,topic\n4,a\n8,b\n", edges_csv=EDGES_CSV)
    for graph in (
        load_both(tmp_path),
        load_both(nodes={"id": [4, 8], "label": list("ab")}, edges=EDGES),
    ):
        assert graph.num_nodes == N and labels_of(graph)[:3] == ["a", "b", None]
    assert "not among the nodes" in refusal(load_both, tmp_path, unknown_nodes="error")
    assert by_id(load(tmp_path, people().drop(columns="label")))[8] == [
        pytest.approx(people().x[8])
    ]
    typo = {"nodes": {"id": range(N), "label": CLASSES}, "edges": [*EDGES, (1, 999)]}
    assert "'999'" in refusal(load_both, **typo)


def test_one_row_for_each_node_and_label(tmp_path):
    write(tmp_path, labels_csv="id,label\n0,a\n1,b\n0,b\n2,c\n2,a\n2,a\n", edges_csv="0,1\n2,3\n")
    assert labels_of(load_both(tmp_path)) == [["a", "b"], ["b"], ["a", "c"], []]


@pytest.mark.parametrize("header", ["node_id,feature_id,value", "id,key,x", ""])
def test_features_as_triplets(tmp_path, header):
    matrix = sp.random_array((N, 30), density=0.2, random_state=0).tocsr().tocoo()
    write(tmp_path, features_csv=csv_text(header, zip(matrix.row, matrix.col, matrix.data)))
    graph = load(tmp_path, people().drop(columns="x"))
    np.testing.assert_allclose(graph.features.toarray(), matrix.toarray(), atol=1e-6)


def test_triplets_of_words_are_matched_by_name(tmp_path):
    write(
        tmp_path,
        features_csv=csv_text("id,word", [(n, w) for n in range(N) for w in (WORDS[n % 3], "the")]),
    )
    graph = load(tmp_path, people().drop(columns="x"))
    model = pg.SGC().fit(graph)
    write(
        tmp_path,
        features_csv=csv_text("id,word", [(n, w) for n in range(N) for w in ("law", "new")]),
    )
    later = load(tmp_path, people().drop(columns="x"), roles_hint=model.read_options)
    assert model.score(graph) == 1 and set(model.predict(later)) == {"law"}


def test_geom_gcns_and_network_repositorys_files(tmp_path):
    rows = [(n, f"{n % 2},0,1", n % 3) for n in range(N)]
    files = {"out1_node_feature_label.txt": csv_text("node_id\tfeature\tlabel", rows, "\t")}
    files["out1_graph_edges.txt"] = csv_text("node_id\tnode_id", EDGES, "\t")
    other = {
        "g.edges": csv_text("% sym", np.array(EDGES) + 1),
        "g.node_labels": csv_text("", CLASSES[:, None]),
    }
    for first, each in enumerate((files, other)):
        (folder := tmp_path / str(first)).mkdir()
        for name, content in each.items():
            (folder / name).write_text(content)
        graph = load_both(folder)
        assert labels_of(graph) == CLASSES.tolist() and (first, first + 3) in edges_of(graph)
        assert graph.num_features == (0 if first else 3)


def test_json_and_emb_beside_tables(tmp_path):
    write(tmp_path, edges_csv=EDGES_CSV, labels_json=json.dumps(dict(enumerate(WORDS[CLASSES]))))
    write(tmp_path, g_emb=csv_text(f"{N} 4", [(n, *VECTORS[n]) for n in range(N)][::-1], " "))
    graph = load_both(tmp_path)
    np.testing.assert_allclose(graph.features, VECTORS, atol=1e-6)
    assert labels_of(graph) == WORDS[CLASSES].tolist()


def test_rarer_layouts_say_what_to_do(tmp_path):
    rows = '"_id","_labels","x","_start","_end","_type"\n0,:A,1,,,\n1,:A,2,,,\n,,,0,1,CITES\n'
    path = write(tmp_path, all_csv=rows) / "all.csv"
    assert "--drop-columns _start,_end,_type" in refusal(pg.load, path)
    assert load_both(nodes=path, edges=path, drop_columns="_start,_end,_type").num_edges == 1
    assert "GraphSAINT" in refusal(
        pg.load, write(tmp_path, role_json="{}").joinpath("class_map.json").touch() or tmp_path
    )


def test_long_cells_and_cells_of_several_lines(tmp_path):
    notes = ["word " * 60_000 + "end", 'two\n"lines"', *["short"] * (N - 2)]
    graph = load(tmp_path, people(note=notes))
    assert graph.num_nodes == N and graph.text_columns["note"].values[:2].tolist() == notes[:2]


@pytest.mark.parametrize("again", [False, True])
def test_a_quote_left_open_loses_no_rows(tmp_path, again):
    rows = [(n, "a", '"5 inch' if n == 50 or (again and n == 60) else "plain") for n in range(N)]
    write(tmp_path, nodes_csv=csv_text("id,label,note", rows), edges_csv="0,1\n")
    assert "line 52" in refusal(load_both, tmp_path)


def test_a_fraction_spelled_in_two_ways_is_a_question(tmp_path):
    frame = pd.DataFrame({"id": range(N), "label": ["1.1", "1.10", "1.2"] * (N // 3)})
    assert "'1.1' and '1.10'" in refusal(load, tmp_path, frame)


def test_a_copy_of_the_label_with_one_slip(tmp_path):
    labels = np.tile(WORDS, 100)
    frame = pd.DataFrame({"id": range(300), "label": labels, "old": ["law", *labels[1:]]})
    assert columns_of(load(tmp_path, frame)) == []


@pytest.mark.parametrize("header", ["posts,followers", "age,word_count", ""])
def test_a_narrow_table_of_whole_numbers_is_not_triplets(tmp_path, header):
    rows = np.c_[np.arange(N) // 4, np.random.default_rng(0).integers(0, 999, N)]
    write(tmp_path, features_csv=csv_text(header, rows), labels_txt=csv_text("", CLASSES[:, None]))
    graph = load_both(write(tmp_path, edges_csv=EDGES_CSV))
    assert graph.features.tolist() == rows.tolist() and labels_of(graph) == CLASSES.tolist()


@pytest.mark.parametrize("name", ["in_training", "test_flag", "is_valid", "is_dev"])
def test_a_lone_flag_is_no_split(tmp_path, name):
    graph = load(tmp_path, people(**{name: np.arange(N) % 2}))
    assert graph.split.is_drawn and columns_of(graph) == ["x", name]


def test_other_files_in_the_folder_stay_out(tmp_path):
    (tmp_path / "train_log.csv").write_text("epoch,loss\n0,0.5\n1,0.25\n")
    (tmp_path / "train_config.json").write_text("{}")
    np.save(tmp_path / "logits.npy", VECTORS)
    assert columns_of(load(tmp_path, people())) == ["x"]


def test_lists_of_times_of_numpy_scalars_and_of_two_codes(tmp_path):
    times = 1_700_000_000_000 + np.arange(2 * N).reshape(N, 2)
    codes = [f"{100 + n % 5}|{100 + (n + 1 + n // 5 % 4) % 5}" for n in range(N)]
    graph = load(tmp_path, people(t=times.tolist(), v=[list(row) for row in VECTORS], codes=codes))
    np.testing.assert_array_equal(graph.features[:, 1:], np.c_[times, VECTORS])
    assert list(graph.text_columns) == ["codes"]


def test_a_series_as_pandas_saves_it(tmp_path):
    pd.Series(WORDS[CLASSES], name="topic")[::-2].to_csv(
        write(tmp_path, edges_csv=EDGES_CSV) / "labels.csv"
    )
    graph = load_both(tmp_path)
    assert dict(zip(graph.node_ids(), labels_of(graph)))[5] == "sport"


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_later_tables_are_read_with_the_decimal_mark_and_precision_of_training(tmp_path, options):
    pay = ["45.000"] * (N - 1) + ["46.000" if options else "1.320.000"]
    frame = people(pay=pay, lat=48.85 + np.arange(N) * 1e-7).drop(columns="x")
    graph = load(tmp_path, frame, **options)
    later = load_both(
        nodes=write(tmp_path, n_csv=frame[1:2].to_csv(index=False)) / "n.csv",
        edges=[],
        roles_hint=graph.read_options,
    )
    assert (
        later.features.tolist() == graph.features[1:2].tolist() and later.features[0, 0] == 45_000
    )


@pytest.mark.parametrize(
    "option", [{"directed": True}, {"weight": "none"}, {"repeats": "sum"}, {"text_columns": "zip"}]
)
def test_a_store_that_was_read_otherwise_than_the_models_graph(tmp_path, option):
    tables = {"nodes": people(zip=np.arange(N) % 7), "edges": [(*pair, 2) for pair in EDGES]}
    hint = pg.load(**tables, **option).read_options
    pg.convert(**tables, out=tmp_path / "store")
    assert f"--{[*option][0].replace('_', '-')}" in refusal(
        pg.load, tmp_path / "store", roles_hint=hint
    )
    pg.convert(**tables, **option, out=tmp_path / "store")
    assert pg.load(tmp_path / "store", roles_hint=hint).num_nodes == N
