"""What the tests of reading share."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import paddle_gnn as pg


def write(folder, **files):
    """``nodes_csv="..."`` writes nodes.csv. Text is saved as UTF-8, with its line ends as given."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        (folder / name.replace("_", ".")).write_bytes(data)
    return folder


def load_tables(folder, nodes, edges, **options):
    return pg.load(write(folder, nodes_csv=nodes, edges_csv=edges), quiet=True, **options)


def refusal(load, *arguments, **options):
    with pytest.raises(pg.InputError) as caught:
        load(*arguments, **options)
    return str(caught.value)


def edges_of(graph):
    """``{(source id, target id): weight}``; an undirected edge once, with its ids in order."""
    ids, entries = graph.node_ids().tolist(), graph.adjacency.to_scipy().tocoo()
    return {
        (ids[source], ids[target]): pytest.approx(weight)
        for target, source, weight in zip(entries.row, entries.col, entries.data.tolist())
        if graph.adjacency.directed or ids[source] < ids[target]
    }


def labels_of(graph):
    classes = graph.classes.tolist()
    if graph.multilabel:
        return [[name for name, has in zip(classes, row) if has == 1] for row in graph.labels]
    return [classes[code] if code >= 0 else None for code in graph.labels]


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def assert_same(stored, graph):
    for name in ("indptr", "indices", "weights", "directed"):
        np.testing.assert_array_equal(*(getattr(g.adjacency, name) for g in (stored, graph)))
    np.testing.assert_array_equal(dense(stored.features), dense(graph.features))
    np.testing.assert_array_equal(stored.labels, graph.labels)
    for part in ("train", "val", "test", "name"):
        np.testing.assert_array_equal(getattr(stored.split, part), getattr(graph.split, part))
    assert stored.classes.tolist() == graph.classes.tolist()
    assert stored.node_ids().tolist() == graph.node_ids().tolist()
    assert (stored.feature_names, stored.read_options) == (graph.feature_names, graph.read_options)
    assert (graph.notes, graph.weighted) == (stored.notes, stored.weighted)
    assert stored.text_columns.keys() == graph.text_columns.keys()
    for name, (codes, values) in graph.text_columns.items():
        np.testing.assert_array_equal(stored.text_columns[name].codes, codes)
        assert stored.text_columns[name].values.tolist() == values.tolist()


def load_both(*data, **options):
    """The graph in memory, once `convert` has given the same one, or the same refusal."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "store")
        try:
            graph = pg.load(*data, quiet=True, **options)
        except pg.InputError as error:
            assert refusal(pg.convert, *data, out=out, quiet=True, **options) == str(error)
            raise
        assert_same(pg.convert(*data, out=out, quiet=True, **options), graph)
    return graph


def by_id(graph):
    """``{id: features}``."""
    return dict(zip(graph.node_ids().tolist(), dense(graph.features).tolist()))


def csv_text(header, rows, separator=","):
    lines = [header] * bool(header) + [separator.join(map(str, row)) for row in rows]
    return "\n".join(lines) + "\n"
