import os
import pickle
from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse as sp

from paddle_gnn import InputError
from paddle_gnn.io.formats.planetoid import is_planetoid_folder, read_planetoid

FEATURES = np.float32([[1, 0], [0, 2], [3, 0], [0, 4], [0, 0], [6, 6]])


def write_planetoid(folder, name="toy", protocol=2, **changes):
    """Node 4 has no row in any file, and the test nodes are listed out of order."""
    one_hot = np.eye(2, dtype=np.int32)
    parts = {
        "y": one_hot[[0, 1]],
        "allx": sp.csr_matrix(FEATURES[:3]),
        "ally": one_hot[[0, 1, 1]],
        "tx": sp.csr_matrix(FEATURES[[5, 3]]),
        "ty": one_hot[[1, 0]],
        "graph": defaultdict(list, {0: [1, 0], 1: [0], 2: [5], 3: [], 4: [3], 5: [2]}),
    }
    for suffix, part in (parts | changes).items():
        (folder / f"ind.{name}.{suffix}").write_bytes(pickle.dumps(part, protocol))
    (folder / f"ind.{name}.test.index").write_bytes(b"5\r\n3\r\n")
    return folder


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_rows_land_on_their_nodes(tmp_path, protocol):
    assert not is_planetoid_folder(tmp_path)
    assert is_planetoid_folder(write_planetoid(tmp_path, protocol=protocol))
    graph = read_planetoid(tmp_path)
    np.testing.assert_array_equal(graph.features.toarray(), FEATURES)
    assert graph.labels.tolist() == [0, 1, 1, 0, -1, 1]
    assert (graph.name, graph.num_edges, graph.split.name) == ("toy", 3, "public")
    parts = graph.split.train, graph.split.val, graph.split.test
    assert [part.tolist() for part in parts] == [[0, 1], [2], [3, 5]]


def test_code_in_a_pickle_is_refused_and_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match=r"ind\.toy\.graph.*mkdir"):
        read_planetoid(write_planetoid(tmp_path, graph=MakesAFolder()))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ty": np.eye(3)}, "do not belong together"),
        ({"ally": np.array([{}, {}])}, r"ind\.toy\.ally.*not of numbers"),
        ({"tx": [1, 2]}, r"ind\.toy\.tx is not a Planetoid file"),
    ],
)
def test_wrong_contents_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_planetoid(write_planetoid(tmp_path, **changes))


def test_damaged_missing_and_surplus_files_are_named(tmp_path):
    (write_planetoid(tmp_path) / "ind.toy.allx").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=r"ind\.toy\.allx is not a Planetoid file"):
        read_planetoid(tmp_path)
    (tmp_path / "ind.toy.allx").unlink()
    with pytest.raises(InputError, match=r"lacks ind\.toy\.allx"):
        read_planetoid(tmp_path)
    with pytest.raises(InputError, match="other, toy"):
        read_planetoid(write_planetoid(tmp_path, "other"))


def test_public_cora_has_its_published_figures(shared_data):
    graph = read_planetoid(shared_data / "planetoid" / "cora")
    assert repr(graph) == "cora: 2,708 nodes, 5,278 edges, 1,433 features, 7 classes"
    assert np.bincount(graph.labels[graph.split.train]).tolist() == [20] * 7
    labels, adjacency = graph.labels, graph.adjacency
    homophily = np.mean(labels[adjacency.indices] == labels[adjacency.targets()])
    assert homophily == pytest.approx(0.81, abs=0.001)
