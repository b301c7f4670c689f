"""The formulas of the papers, in float64 on dense arrays, for the tuned code to be held against."""

import numpy as np
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn.backend import paddle
from paddle_gnn.nn.weights import get_weights


def to_dense(matrix):
    return np.array(matrix.toarray() if sp.issparse(matrix) else matrix, float)


def a_hat(graph, normalize=True, unit=1):
    """D̃^-1/2 (A + I) D̃^-1/2, with a row for each target."""
    matrix = to_dense(graph.adjacency.to_scipy()) / unit + np.eye(graph.num_nodes)
    scale = matrix.sum(axis=1) ** (-0.5 if normalize else 0)
    return scale[:, None] * matrix * scale


def typical_weight(graph):
    """The geometric mean of the weights above 0."""
    weights = graph.adjacency.to_scipy().data.astype(float)
    return np.exp(np.log(weights[weights > 0]).mean()) if weights.any() else 1


def softmax(logits):
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def relu(x):
    """For arrays and tensors alike."""
    return (x + abs(x)) / 2


def perceptron(x, weights, layers):
    for depth in range(layers):
        x = x @ weights[f"layers.{depth}.weight"] + weights[f"layers.{depth}.bias"]
        x = relu(x) if depth < layers - 1 else x
    return x


def exp(x):
    return np.exp(x) if isinstance(x, np.ndarray) else x.exp()


def attention(a, z, vectors):
    """``a`` has the weights of A + I, and ``vectors`` is [2, heads, units]."""
    heads, units = vectors.shape[1:]
    columns = []
    for head in range(heads):
        own = z[:, head * units : (head + 1) * units]
        scores = (own @ vectors[0, head])[None, :] + (own @ vectors[1, head])[:, None]
        shares = a * exp(relu(scores) - 0.2 * relu(-scores))
        columns.append(shares @ own / shares.sum(1)[:, None])
    return np.hstack(columns) if isinstance(z, np.ndarray) else paddle.concat(columns, 1)


def normalized(model, x, weights, name):
    if model.norm == "batch":
        x, variance = x - weights[f"{name}.mean"], weights[f"{name}.variance"]
    else:
        x = x - x.mean(1)[:, None]
        variance = (x * x).mean(1)[:, None]
    return x / (variance + 1e-8) ** 0.5 * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def convolutions(model, a, x, weights):
    for depth in range(model.layers):
        name, is_last = f"layers.{depth}", depth == model.layers - 1
        z = x @ weights[f"{name}.linear.weight"]
        if model.name == "gat":
            out = attention(a, z, weights[f"{name}.attention"]) + weights.get(f"{name}.bias", 0)
        else:
            out = a @ z + weights.get(f"{name}.linear.bias", 0)
        if model.name == "sage" or model.settings.get("self_weight"):
            out = out + x @ weights[f"{name}.own.weight"]
        if not is_last:
            out = normalized(model, out, weights, f"norms.{depth}") if model.norm else out
            out = relu(out) + (exp(-relu(-out)) - 1) * (model.name == "gat")
        if model.residual:
            out = out + (x @ weights[f"shortcuts.{depth}.weight"] if is_last or not depth else x)
        x = out
    return x


def adjacency_of(model, graph):
    normalize = model.settings.get("normalize_adjacency", False)
    a = a_hat(graph, normalize, typical_weight(graph))
    if model.name != "sage":
        return a
    a -= np.eye(len(a))
    return a / np.maximum(a.sum(axis=1, keepdims=True), 1e-30)


def logits(model, graph, x=None, weights=None):
    """What a fitted ``model`` should compute from the encoded features ``x``."""
    a = adjacency_of(model, graph)
    x = to_dense(model.encoder.encode(graph).to_array()) if x is None else x
    weights = weights or get_weights(model.network)
    if model.name in ("gcn", "sage", "gat"):
        return convolutions(model, a, x, weights)
    if model.name == "appnp":
        spread = own = perceptron(x, weights, model.layers)
        for _ in range(model.hops):
            spread = (1 - model.alpha) * a @ spread + model.alpha * own
        return spread
    hops = [x]
    for _ in range(getattr(model, "hops", 0)):
        hops.append(a @ hops[-1])
    if model.name == "ssgc":
        x = model.alpha * x + (1 - model.alpha) * np.mean(hops[1:], axis=0)
    else:
        x = np.hstack(hops) if model.name == "sign" else hops[-1]
    return perceptron(x, weights, model.layers)


def gradient(function, x, step=1e-6):
    """Of a number with respect to the array ``x``, by central differences."""
    x, out = np.array(x, float), np.empty(x.shape)
    for cell in np.ndindex(x.shape):
        x[cell] += step
        above = function(x)
        x[cell] -= 2 * step
        out[cell] = (above - function(x)) / (2 * step)
        x[cell] += step
    return out


def communities(nodes=150, features=12, seed=0, sparse=False, **keywords):
    """Three classes, which both the edges and the features give away in part."""
    rng = np.random.default_rng(seed)
    classes = np.arange(nodes) % 3
    sources = rng.integers(0, nodes, 3 * nodes)
    shifts = 3 * rng.integers(1, nodes // 3, len(sources)) + (rng.random(len(sources)) < 0.1)
    telling = np.arange(features) % 3 == classes[:, None]
    x = rng.random((nodes, features)) < np.where(telling, 5, 1) / features
    return pg.Graph.from_arrays(
        np.column_stack([sources, (sources + shifts) % nodes]),
        sp.csr_array(x) if sparse else x,
        **{"labels": np.array(["art", "law", "sport"])[classes]} | keywords,
    )
