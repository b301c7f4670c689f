"""A careful analyst's script for a table of nodes and one of edges: scikit-learn and LightGBM.

    python benchmarks/tasks_script.py FOLDER LABEL MEASURE

It tunes on the validation rows, and prints the measure on the test rows.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import QuantileTransformer, normalize
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

MEASURES = {
    "accuracy": lambda y, p: np.mean(p.argmax(axis=1) == y),
    "average_precision": lambda y, p: metrics.average_precision_score(y, p[:, 1]),
    "roc_auc": lambda y, p: metrics.roc_auc_score(y, p[:, 1]),
    "r2": lambda y, p: metrics.r2_score(y, p[:, 0]),
}


def typed(table):
    """Numbers, with dates in days and categories as flags; and the columns of free text."""
    numbers, texts = [], []
    for name, cells in table.items():
        if pd.api.types.is_numeric_dtype(cells):
            numbers.append(cells)
        elif cells.head(50).str.match(r"\d{4}-\d\d-\d\d").all():
            numbers.append((pd.to_datetime(cells) - pd.Timestamp(0)) / pd.Timedelta(days=1))
        elif cells.nunique() < 100:
            numbers.append(pd.get_dummies(cells, prefix=name, dtype=float))
        else:
            texts.append(cells.fillna(""))
    return pd.concat([table[[]], *numbers], axis=1), texts


def edge_aggregates(columns, ends, count):
    parts = []
    for end in ends if columns.shape[1] else ():
        groups = columns.groupby(end)
        flags = [name for name in columns if columns[name].isin([0, 1]).all()]
        parts += [groups.size(), groups[flags].sum()]
        if amounts := [name for name in columns if name not in flags]:
            parts.append(groups[amounts].agg(["sum", "mean", "std", "min", "max"]))
            parts.append(groups[amounts].max() - groups[amounts].min())
    parts = [part.reindex(range(count)).to_numpy(float).reshape(count, -1) for part in parts]
    return np.hstack([np.empty((count, 0)), *parts])


def kind_weights(edges, ends, y, train):
    """How often each kind of edge joins training rows of one class, where kinds differ in that."""
    known = np.isin(ends, train).all(axis=0)
    agree = pd.Series(y[ends[0]] == y[ends[1]])[known]
    for _, kinds in edges.loc[:, edges.nunique() < 30].items():
        if np.ptp(shares := agree.groupby(kinds).mean()) > 0.5:
            return kinds.map(shares).fillna(0.5).clip(0.1).to_numpy()
    return np.ones(len(edges))


def extremes(adjacency, x):
    connected = np.diff(adjacency.indptr) > 0
    for extreme in (np.fmin, np.fmax):
        out = np.full(x.shape, np.nan)
        out[connected] = extreme.reduceat(x[adjacency.indices], adjacency.indptr[:-1][connected])
        yield out


def label_features(mean, targets, train):
    """The known labels at one to three hops; for a training row, without its own fold's."""

    def spread(known):
        sums, hops = np.zeros((len(targets), targets.shape[1] + 1), np.float32), []
        sums[known] = np.c_[targets[known], np.ones(len(known))]
        for _ in range(3):
            sums = mean @ sums
            hops += [sums[:, :-1] / (sums[:, -1:] + 1e-3), sums[:, -1:]]
        return np.hstack(hops)

    out = spread(train)
    for fold in np.array_split(np.random.default_rng(0).permutation(train), 8):
        out[fold] = spread(np.setdiff1d(train, fold))[fold]
    return out


def linear(features, operator, y, train, is_number):
    """Predictions for a few depths and strengths. Only training rows are multiplied out."""
    rows = sp.eye_array(features.shape[0], format="csr")[train]
    for hops in range(5):
        if hops in (0, 2, 4) and rows.nnz < 3e6:
            x = rows @ features
            x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
            size = x.multiply(x).sum() / len(train)
            for strength in (3, 100):
                model = LogisticRegression(C=strength, max_iter=60)
                if is_number:
                    model = Ridge(1 / strength)
                elif y.max() >= 10:  # far faster on many classes, and as good
                    model = LinearSVC(C=strength**0.5 / 3, tol=0.03)
                model.fit(x / size**0.5, y[train])
                scores = features @ np.atleast_2d(model.coef_).T / size**0.5
                for _ in range(hops):
                    scores = operator @ scores
                scores = (scores + model.intercept_) * (4 if isinstance(model, LinearSVC) else 1)
                is_two = scores.shape[1] == 1 and not is_number
                yield (
                    scores
                    if is_number
                    else softmax(np.c_[0 * scores, scores] if is_two else scores, axis=1)
                )
        rows = rows @ operator if rows.nnz < 3e6 else rows


def trees(table, y, train, val, outputs):
    goal = {1: {"objective": "l2"}, 2: {"objective": "binary"}}.get(
        outputs, {"objective": "multiclass", "num_class": outputs}
    )
    for shape in ({"num_leaves": 10}, {"num_leaves": 24, "extra_trees": True}):
        settings = {"learning_rate": 0.05, "feature_fraction": 0.5, "max_bin": 63, "verbose": -1}
        data = lightgbm.Dataset(table[train], y[train])
        stop = lightgbm.early_stopping(40, verbose=False)
        watched = [data.create_valid(table[val], y[val])]
        booster = lightgbm.train(settings | shape | goal, data, 1500, watched, callbacks=[stop])
        scores = booster.predict(table).reshape(len(table), -1)
        yield np.c_[1 - scores, scores] if outputs == 2 else scores


def smoothed(scores, operator, targets, train):
    start = scores.copy()
    start[train] = targets[train]
    out = start
    for _ in range(10):
        out = 0.4 * start + 0.6 * (operator @ out)
    return out / out.sum(axis=1, keepdims=True)


def main(folder, label, measure):
    nodes, edges = (pd.read_csv(next(Path(folder).glob(f"{x}.csv*"))) for x in ("nodes", "edges"))
    count, is_number, score = len(nodes), measure == "r2", MEASURES[measure]
    train, val, test = (np.flatnonzero(nodes["split"] == part) for part in ("train", "val", "test"))
    y = nodes[label].to_numpy() if is_number else pd.factorize(nodes[label], sort=True)[0]
    targets = y[:, None] if is_number else np.eye(y.max() + 1, dtype=np.float32)[y]

    ends = [pd.Index(nodes["id"]).get_indexer(edges.pop(end)) for end in ("source", "target")]
    weights = np.ones(len(edges)) if is_number else kind_weights(edges, ends, y, train)
    once = pd.Series(weights).groupby(ends).max()
    adjacency = sp.csr_array((once, once.index.to_frame().to_numpy().T), (count, count))
    adjacency = adjacency.maximum(adjacency.T).astype(np.float32)
    degrees, mean = adjacency.sum(axis=1), normalize(adjacency, "l1")
    scale = sp.diags_array((degrees + 1) ** -0.5)
    operator = (scale @ (adjacency + sp.eye_array(count)) @ scale).tocsr().astype(np.float32)

    numbers, texts = typed(nodes.drop(columns=["id", "split", label]))
    numbers = np.hstack([numbers.to_numpy(float), edge_aggregates(typed(edges)[0], ends, count)])
    blocks = []
    for text in texts:
        short = {"analyzer": "char_wb", "ngram_range": (3, 5)} if text.str.len().mean() < 40 else {}
        blocks.append(
            TfidfVectorizer(
                min_df=2, max_features=30_000, sublinear_tf=True, **short
            ).fit_transform(text)
        )
    if numbers.shape[1]:
        ranks = QuantileTransformer(n_quantiles=200, output_distribution="normal", random_state=0)
        normal = np.nan_to_num(ranks.fit_transform(numbers)).clip(-3, 3)
        blocks.append(sp.csr_array((normal - normal.mean(axis=0)) / numbers.shape[1] ** 0.5))
    features = sp.csr_array(sp.hstack(blocks or [sp.eye_array(count)]), dtype=np.float32)
    candidates = list(linear(features, operator, y, train, is_number))

    if targets.shape[1] <= 10:  # past that, trees take minutes
        filled = np.nan_to_num(numbers)
        near = mean @ filled
        table = [
            numbers,
            near,
            mean @ near,
            mean @ filled**2 - near**2,
            *extremes(adjacency, numbers),
        ]
        table += [np.c_[degrees, mean @ degrees], label_features(mean, targets, train)]
        table.append(randomized_svd(operator, 16, n_iter=6, random_state=0)[0])
        candidates += trees(np.hstack(table, dtype=np.float32), y, train, val, targets.shape[1])

    def on_val(scores):
        return score(y[val], scores[val])

    candidates.sort(key=on_val, reverse=True)
    candidates = [np.mean(candidates[:size], axis=0) for size in (1, 2, 3)]
    if not is_number:
        candidates += [smoothed(each, operator, targets, train) for each in candidates]
    print(score(y[test], max(candidates, key=on_val)[test]))


if __name__ == "__main__":
    main(*sys.argv[1:])
