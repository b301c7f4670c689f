"""Features and matrices in files of their own."""

import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from format_samples import read
from reading import refusal, write

from paddle_gnn.io.formats.matrices import read_arrays


@pytest.fixture
def features(tmp_path):
    def features(suffix, content, **options):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        matrix, ids = read(write(tmp_path, **{f"f.{suffix}": text}) / f"f.{suffix}", **options)
        return matrix.toarray() if sp.issparse(matrix) else matrix, ids

    return features


def test_word2vec(features):
    matrix, ids = features("emb", "3 2\n</s> 0 0\n007 1700000000001 -2 \n7 1e-3 4\n")
    assert ids == ["007", "7"] and matrix.tolist() == [[1700000000001, -2], [0.001, 4]]
    assert "announces 3 vectors" in refusal(features, "vec", "3 1\na 1\n")
    assert "'a' with 2 numbers" in refusal(features, "emb", "1 1\na 1 2\n")
    assert "'a' twice" in refusal(features, "emb", "2 1\na 1\na 2\n")
    assert "'N D'" in refusal(features, "emb", "a 1 2\n")


def test_repeated_entries_add_up(tmp_path):
    matrix = sp.coo_matrix(([1.0, 2, 5], ([0, 0, 1], [1, 1, 0])), (2, 2))
    sp.save_npz(tmp_path / "m.npz", matrix)
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix, symmetry="general")
    for name in ("m.npz", "m.mtx"):
        assert sp.coo_array(read_arrays(tmp_path / name)["m"]).data.tolist() == [3, 5]


def test_matrix_market_as_people_save_it(features):
    text = "%%MatrixMarket matrix coordinate real general\r\n% né 1,5\r\n1 2 1\r\n1 2 1.5 "
    assert features("mtx", text)[0].tolist() == [[0, 1.5]]
    assert features("mtx.gz", gzip.compress(text.encode("utf-8-sig")))[0].tolist() == [[0, 1.5]]
    assert "',' among its numbers" in refusal(features, "mtx", text.replace("1.5", "1,5"))


@pytest.mark.parametrize("packed", [False, True])
def test_matlab_gives_what_scipy_does(tmp_path, packed):
    arrays = {"a": sp.csc_matrix(np.eye(3, dtype=bool)), "number": 1j, "text": ["ab", "cd"]}
    scipy.io.savemat(tmp_path / "m.mat", arrays | {"more": {"b": 1}}, do_compression=packed)
    found, expected = read_arrays(tmp_path / "m.mat"), scipy.io.loadmat(tmp_path / "m.mat")
    assert (found["a"] != expected["a"]).nnz == 0 and found["more"].size == 0
    assert all(np.array_equal(found[name], expected[name]) for name in ("number", "text"))


def test_row_pointers_out_of_order(tmp_path):
    parts = {"data": np.ones(0), "indices": np.zeros(0, int), "indptr": [0, 99, 0]}
    np.savez(tmp_path / "m.npz", format="csr", shape=[2, 2], **parts)
    assert "damaged" in refusal(read_arrays, tmp_path / "m.npz")


def test_json_is_read_only_as_the_file_bears_out(features):
    generator = np.random.default_rng(0)
    words = [generator.choice(30, 4, replace=False).tolist() for _ in range(60)]
    assert features("json", words)[0].sum(axis=1).tolist() == [4] * 60
    counts = generator.integers(0, 5, (60, 4)).tolist()
    assert features("json", counts)[0].tolist() == counts
    assert "decimal point" in refusal(features, "json", {"a": [31, 5000], "b": [45, 6200]})
    assert features("json", {"a": [31.0, 5000], "b": [45, 6200]})[0].shape == (2, 2)
    np.testing.assert_equal(features("json", {"a": None, "b": [0.5]})[0], [[np.nan], [0.5]])
    assert "'b' has 0.5" in refusal(features, "json", {"a": [1, 2], "b": [0.5]})
    assert "'a' twice" in refusal(features, "json", '{"a": [1], "a": [2]}')


def test_a_later_json_file_is_read_as_in_training(features):
    indices, values = {"roles_hint": {"index_lists": True}}, {"roles_hint": {}}
    assert features("json", [[1, 1], [0, 2]], **indices)[0].tolist() == [[0, 1, 0], [1, 0, 1]]
    assert features("json", [[1, 3], [0, 2]], **values)[0].tolist() == [[1, 3], [0, 2]]
    assert "as in training" in refusal(features, "json", [[1], [0, 2]], **values)


@pytest.mark.parametrize("suffix", ["pt", "pth", "pkl", "npy"])
def test_pickles_are_never_loaded(features, suffix):
    assert "pg.load" in refusal(features, suffix, b"\x80\x04cos\ngetcwd\n)R.")
