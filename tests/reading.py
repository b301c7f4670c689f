"""What the tests of reading share."""

import pytest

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
