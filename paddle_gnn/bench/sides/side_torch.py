"""Plain PyTorch written with care.

CSR products with their transposes made once, sparse features, each product on its narrower side,
constants and rows that do not train kept out of the loop, and fused Adam.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from harness import Run, layer_widths, serve, sparse_if_faster
from torch import Tensor
from torch_common import (
    Product,
    adam,
    csr,
    dropout,
    scaled_features,
    set_up,
    take_rows,
    times,
    train,
    transposed,
    with_values,
)
from torch_subgraphs import gat, sage


def convert(data: Any) -> None:
    data.features = sparse_if_faster(data.features)
    set_up(data)


def normalised_adjacency(data: Any) -> Tensor:
    """One sort of packed keys by NumPy, which is faster than coalescing or going through SciPy."""
    source, target = data.edges.numpy().T
    nodes = np.arange(data.num_nodes + 1) << 32
    loops = nodes[:-1] | np.arange(data.num_nodes)
    keys = np.concatenate([source << 32 | target, target << 32 | source, loops])
    keys.sort()
    indptr, indices = np.searchsorted(keys, nodes), torch.from_numpy(keys).int()
    del keys
    degrees = np.diff(indptr)
    scale = torch.from_numpy(degrees).float().rsqrt()
    values = scale.index_select(0, indices).mul_(torch.from_numpy(scale.numpy().repeat(degrees)))
    return csr(indptr, indices, values, (data.num_nodes, data.num_nodes))


def propagate(adjacency: Tensor, x: Tensor, hops: int, run: Run) -> Tensor:
    """By MKL, or by the kernel that PyTorch has for graphs, which also takes bfloat16."""
    if run.uses("bfloat16"):
        adjacency, x = with_values(adjacency, adjacency.values().bfloat16()), x.bfloat16()
    is_own = run.uses("bfloat16") or run.uses("graph kernel")
    for _ in range(hops):
        x = torch.sparse.mm(adjacency, x.contiguous(), "sum") if is_own else times(adjacency, x)
    return x


def training_rows(adjacency: Tensor, x: Tensor, data: Any, run: Run) -> Tensor:
    """The training rows of A^K X, through whichever is narrower: those rows or the features."""
    last_hop, hops = take_rows(adjacency, data.train.numpy()), run.settings["hops"] - 1
    if len(data.train) >= data.num_features:
        return propagate(last_hop, propagate(adjacency, x.to_dense(), hops, run), 1, run).float()
    reach = propagate(adjacency, transposed(last_hop).to_dense(), hops, run)
    return times(transposed(x), reach).T.contiguous()


def sgc(data: Any, run: Run) -> np.ndarray:
    hops, adjacency = run.settings["hops"], normalised_adjacency(data)
    run.finished("build")
    x = scaled_features(data, run)
    rows = training_rows(adjacency, x, data, run)
    linear = torch.nn.Linear(data.num_features, data.num_classes)

    def all_logits() -> Tensor:
        return propagate(adjacency, times(x, linear.weight.T), hops, run).float().add_(linear.bias)

    return train(lambda: linear(rows), adam(linear.parameters(), run), data, run, all_logits)


def sgc_with_our_recipe(data: Any, run: Run) -> np.ndarray:
    """Centred and scaled inputs, zero weights, the class prior as bias, and our AdamW settings."""
    recipe, adjacency = run.settings, normalised_adjacency(data)
    run.finished("build")
    x = scaled_features(data, run)
    if recipe["scaling"] == "standard" and not x.is_sparse_csr:
        # By blocks in the cache, which is several times as fast as `std` along the rows.
        centre = x.mean(0)
        squares = sum(block.square().sum(0) for block in x.split(1 + 200_000 // x.shape[1]))
        factor = (squares / len(x) - centre.square()).clamp(min=1e-24).rsqrt()
        x = torch.addcmul(-centre * factor, x, factor)
    rows = training_rows(adjacency, x, data, run)
    mean = rows.mean(0)
    scale = rows.sub_(mean).norm() / len(rows) ** 0.5
    rows /= scale
    weight = torch.zeros(data.num_classes, data.num_features, requires_grad=True)
    members = torch.bincount(data.labels[data.train], minlength=data.num_classes) + 0.5
    bias = (members / members.mean()).log().requires_grad_()
    optimiser = torch.optim.AdamW(
        [{"params": weight, "weight_decay": recipe["l2"] / recipe["epsilon"]}, {"params": bias}],
        recipe["lr"],
        (recipe["beta1"], recipe["beta2"]),
        recipe["epsilon"],
        weight_decay=0,
        fused=True,
    )
    if recipe["anneal"]:
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda epoch: min(1.0, 2 * (1 - epoch / recipe["epochs"]))
        )
        optimiser.register_step_post_hook(lambda *_: schedule.step())

    def all_logits() -> Tensor:
        folded = weight.T / scale
        return (
            propagate(adjacency, times(x, folded), recipe["hops"], run)
            .float()
            .add_(bias - mean @ folded)
        )

    return train(lambda: torch.addmm(bias, rows, weight.T), optimiser, data, run, all_logits)


def gcn(data: Any, run: Run) -> np.ndarray:
    adjacency = normalised_adjacency(data)
    run.finished("build")
    x, widths = scaled_features(data, run), layer_widths(data, run.settings)
    weights = [torch.nn.init.xavier_uniform_(torch.empty(w, requires_grad=True)) for w in widths]
    biases = [torch.zeros(width, requires_grad=True) for _, width in widths]
    # For dense features the first aggregation is a constant.
    first = (x, transposed(x)) if x.is_sparse_csr else times(adjacency, x)
    last_hop = take_rows(adjacency, data.train.numpy())
    to_all = partial(Product.apply, adjacency, adjacency)
    to_training_rows = partial(Product.apply, last_hop, transposed(last_hop))

    def logits(training: bool) -> Tensor:
        if x.is_sparse_csr:
            h = to_all(Product.apply(*first, weights[0])) + biases[0]
        else:
            h = torch.addmm(biases[0], first, weights[0])
        for weight, bias in zip(weights[1:], biases[1:]):
            h = dropout(h.relu_(), run.settings["dropout"]) if training else h.relu_()
            aggregate = to_training_rows if training and weight is weights[-1] else to_all
            if weight.shape[0] > weight.shape[1]:
                h = aggregate(h @ weight) + bias
            else:
                h = torch.addmm(bias, aggregate(h), weight)
        return h

    optimiser = adam(weights + biases, run)
    return train(lambda: logits(True), optimiser, data, run, lambda: logits(False))


if __name__ == "__main__":
    jobs = (sgc, sgc_with_our_recipe, gcn, sage, gat)
    serve(torch.__version__, convert, {job.__name__: job for job in jobs})
