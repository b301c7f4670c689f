"""Graph attention on the CPU, as one step of Paddle's backward pass.

It holds a number for each edge and head, and never a message for each edge.
"""

from typing import Any, NamedTuple

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.subgraphs import Block

SLOPE = 0.2  # of the LeakyReLU below 0


class AttentionEdges(NamedTuple):
    """A block's rows with their self-loops. ``log_weights`` is empty where all weigh the same."""

    indptr: np.ndarray
    indices: np.ndarray
    log_weights: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, block: Block) -> "AttentionEdges":
        matrix = block.matrix.with_loops_written()
        weights = np.empty(0, np.float32) if matrix.values is None else matrix.values
        own = np.arange(matrix.shape[0]) if block.own is None else block.own
        logs = np.log(np.maximum(weights, np.float32(1e-30)))
        return cls(matrix.indptr, matrix.indices, logs, own.astype(np.int32))


class FusedAttention(paddle.autograd.PyLayer):
    """`MessageGraph.attend`. The threads share out the heads, which have columns of their own."""

    @staticmethod
    def forward(
        ctx: Any, edges: AttentionEdges, messages: Tensor, attention: Tensor, dropout: Activation
    ) -> Tensor:
        from paddle_gnn.nn.attention_kernels import score_edges, sum_messages

        z, (_, heads, units) = np.ascontiguousarray(as_array(messages)), attention.shape
        # Row h scores a node as a source in head h, and row heads + h as a target.
        in_head = np.tile(np.eye(heads, dtype=np.float32).repeat(units, axis=1), (2, 1))
        scorers = in_head * as_array(attention).reshape(2, -1).repeat(heads, axis=0)
        scores = np.ascontiguousarray(DenseMap(z).multiply(scorers.T).T)
        out, alphas = buffers.empty(len(edges.own), heads * units), {}
        mask, learns = (dropout.dropout, dropout.seed), not messages.stop_gradient

        def job(first: int, stop: int) -> None:
            alpha = buffers.empty(stop - first, len(edges.indices))
            score_edges(*edges, scores, SLOPE, first, alpha)
            sum_messages(*edges[:2], np.exp(alpha, out=alpha), z, heads, first, *mask, out)
            if learns:
                alphas[first] = alpha

        bounds = even_bounds(heads, len(edges.indices) * heads * 80)
        run_blocks(job, bounds)
        ctx.saved = edges, z, in_head, scorers, scores, alphas, out, mask, bounds
        return cpu_tensor(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        from paddle_gnn.nn.attention_kernels import add_gradients

        edges, z, in_head, scorers, scores, alphas, out, mask, bounds = ctx.saved
        gradient = np.ascontiguousarray(as_array(upstream))
        of_z, of_scores = buffers.empty(*z.shape), np.zeros_like(scores)
        of_z.fill(0)

        def job(first: int, _: int) -> None:
            forward = alphas[first], z, scores, SLOPE, first, *mask, out
            add_gradients(*edges[:2], edges.own, *forward, gradient, of_z, of_scores)

        run_blocks(job, bounds)
        of_z += DenseMap(of_scores.T).multiply(scorers)
        of_scorers = DenseMap(z).multiply_transposed(of_scores.T).T * in_head
        heads = len(scores) // 2
        return cpu_tensor(of_z), cpu_tensor(of_scorers.reshape(2, heads, heads, -1).sum(axis=1))
