"""GraphSAGE and GAT for the tuned PyTorch side. They train on the training nodes' k-hop subgraph.

GAT's sums are CSR products with a block for each head, so no message is made for each edge.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from harness import Run, layer_widths
from torch import Tensor
from torch_common import (
    Product,
    adam,
    csr,
    dropout,
    from_scipy,
    scaled_features,
    take_rows,
    times,
    train,
    transposed,
    with_values,
)


class Block(NamedTuple):
    """A layer's edges [targets, sources], and each target's place among the sources."""

    edges: sp.csr_array
    own: Tensor


def adjacency(data: Any, loops: bool) -> sp.csr_array:
    source, target = data.edges.numpy().T
    nodes = np.arange(data.num_nodes * loops)
    ends = np.concatenate([source, target, nodes]), np.concatenate([target, source, nodes])
    return sp.csr_array((np.ones(len(ends[0]), np.float32), ends), (data.num_nodes,) * 2)


def subgraph(edges: sp.csr_array, nodes: np.ndarray, hops: int) -> tuple[list[Block], np.ndarray]:
    """The blocks, outermost first, and the nodes whose features they read."""
    blocks: list[Block] = []
    for _ in range(hops):
        rows = edges[nodes]
        sources = np.union1d(rows.indices, nodes)
        blocks.insert(0, Block(rows[:, sources], torch.from_numpy(sources.searchsorted(nodes))))
        nodes = sources
    return blocks, nodes


def weights(*shape: int) -> Tensor:
    return torch.nn.init.xavier_uniform_(torch.empty(shape, requires_grad=True))


def sage(data: Any, run: Run) -> np.ndarray:
    means = adjacency(data, loops=False)
    means.data /= np.repeat(degrees := np.diff(means.indptr), degrees)
    run.finished("build")
    x, widths = scaled_features(data, run), layer_widths(data, run.settings)
    # The first layer's weights for neighbours and for the node itself are one matrix.
    first = weights(2 * widths[0][0], widths[0][1])
    later = [(weights(*pair), weights(*pair)) for pair in widths[1:]]
    biases = [torch.zeros(width, requires_grad=True) for _, width in widths]

    (outer, *inner), sources = subgraph(means, data.train.numpy(), len(widths))
    rows = take_rows(x, sources).to_dense()
    constant = torch.cat([times(from_scipy(outer.edges), rows), rows[outer.own]], 1)
    is_sparse = constant.count_nonzero() < 0.1 * constant.numel()
    constant = from_scipy(sp.csr_array(constant.numpy())) if is_sparse else constant
    pairs = [(m, transposed(m)) for m in (constant, *(from_scipy(each.edges) for each in inner))]

    def training_logits() -> Tensor:
        h = Product.apply(*pairs[0], first) + biases[0]
        for pair, block, (around, own), bias in zip(pairs[1:], inner, later, biases[1:]):
            h = dropout(h.relu_(), run.settings["dropout"])
            h = torch.addmm(Product.apply(*pair, h @ around) + bias, h[block.own], own)
        return h

    def all_logits() -> Tensor:
        h, matrix = x, from_scipy(means)
        for (around, own), bias in zip([first.chunk(2), *later], biases):
            h = h if h is x else h.relu_()
            h = times(matrix, times(h, around)).add_(times(h, own)).add_(bias)
        return h

    parameters = [first, *(each for pair in later for each in pair), *biases]
    return train(training_logits, adam(parameters, run), data, run, all_logits)


class HeadBlocks:
    """A block's edges once for each head, down the diagonal, and their transpose."""

    def __init__(self, block: Block, heads: int) -> None:
        edges = block.edges
        self.sources = torch.from_numpy(edges.indices).long()
        self.targets = torch.arange(edges.shape[0]).repeat_interleave(
            torch.from_numpy(np.diff(edges.indptr)).long()
        )
        self.own = block.own
        offsets = np.arange(heads)[:, None]
        indptr = np.append(0, edges.indptr[1:] + edges.nnz * offsets)
        indices = (edges.indices + edges.shape[1] * offsets).ravel()
        self.shape = heads * edges.shape[0], heads * edges.shape[1]
        self.pattern = torch.from_numpy(indptr).int(), torch.from_numpy(indices).int()
        if torch.is_grad_enabled():
            flipped = sp.csr_array((np.arange(len(indices)), indices, indptr), self.shape).tocsc()
            self.flipped = [torch.from_numpy(a).int() for a in (flipped.indptr, flipped.indices)]
            self.order = torch.from_numpy(flipped.data).int()


class WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, blocks: HeadBlocks, alpha: Tensor, z: Tensor) -> Tensor:
        context.saved = blocks, csr(*blocks.pattern, alpha.detach(), blocks.shape), z
        return times(context.saved[1], z)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        blocks, matrix, z = context.saved
        values = matrix.values().index_select(0, blocks.order)
        of_alpha = torch.sparse.sampled_addmm(matrix, gradient, z.T, beta=0).values()
        return None, of_alpha, times(csr(*blocks.flipped, values, blocks.shape[::-1]), gradient)


def attend(blocks: HeadBlocks, z: Tensor, vectors: Tensor, share: float) -> Tensor:
    heads, units, _ = vectors.shape
    z = z.view(-1, heads, units).transpose(0, 1).contiguous()
    of_source, of_target = torch.bmm(z, vectors).permute(2, 1, 0).contiguous()
    scores = of_source.index_select(0, blocks.sources)
    scores = scores + of_target[blocks.own].index_select(0, blocks.targets)
    # Unshifted, which saves a maximum for each target and is safe at these sizes.
    powers = torch.nn.functional.leaky_relu(scores, 0.2).exp().T.contiguous()
    totals = torch.zeros(heads, len(blocks.own)).index_add(1, blocks.targets, powers)
    kept = dropout(powers, share) if share else powers
    sums = WeightedSum.apply(blocks, kept.view(-1), z.view(-1, units)).view(heads, -1, units)
    return (sums / totals[:, :, None]).transpose(0, 1).reshape(-1, heads * units)


def gat(data: Any, run: Run) -> np.ndarray:
    settings, edges = run.settings, adjacency(data, loops=True)
    run.finished("build")
    x, widths = scaled_features(data, run), layer_widths(data, settings)
    heads = [*[settings["heads"]] * (len(widths) - 1), 1]
    matrices = [weights(*pair) for pair in widths]
    vectors = [weights(count, width // count, 2) for count, (_, width) in zip(heads, widths)]
    biases = [torch.zeros(width, requires_grad=True) for _, width in widths]
    blocks, sources = subgraph(edges, data.train.numpy(), len(widths))
    near, rows = list(map(HeadBlocks, blocks, heads)), take_rows(x, sources)
    if rows.is_sparse_csr:
        positions = np.arange(rows.values().numel())
        flipped = sp.csr_array((positions, rows.col_indices(), rows.crow_indices()), rows.shape)
        flipped = flipped.tocsc()
        order, flipped = torch.from_numpy(flipped.data), from_scipy(flipped.T.astype(np.float32))

    def dropped_product() -> Tensor:
        if not rows.is_sparse_csr:
            return dropout(rows, settings["input_dropout"]) @ matrices[0]
        kept = dropout(rows.values(), settings["input_dropout"])
        transpose = with_values(flipped, kept.index_select(0, order))
        return Product.apply(with_values(rows, kept), transpose, matrices[0])

    def logits(layers: list[HeadBlocks], z: Tensor, training: bool) -> Tensor:
        for depth, layer in enumerate(layers):
            h = attend(layer, z, vectors[depth], training * settings["attention_dropout"])
            h = h + biases[depth]
            if depth + 1 < len(layers):
                h = torch.nn.functional.elu(h)
                z = (dropout(h, settings["dropout"]) if training else h) @ matrices[depth + 1]
        return h

    def all_logits() -> Tensor:
        whole = Block(edges, torch.arange(data.num_nodes))
        return logits([HeadBlocks(whole, each) for each in heads], times(x, matrices[0]), False)

    optimiser = adam(matrices + vectors + biases, run)
    return train(lambda: logits(near, dropped_product(), True), optimiser, data, run, all_logits)
