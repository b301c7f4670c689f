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
    """`MessageGraph.attend`. Threads share out the heads, each with its rows side by side."""

    @staticmethod
    def forward(
        ctx: Any, edges: AttentionEdges, messages: Tensor, attention: Tensor, dropout: Activation
    ) -> Tensor:
        from paddle_gnn.nn.attention_kernels import score_edges, sum_messages

        vectors = np.ascontiguousarray(as_array(attention).transpose(1, 0, 2))  # [heads, 2, units]
        heads, z, saved = len(vectors), as_array(messages), {}
        result, learns = buffers.empty(len(edges.own), z.shape[1]), not messages.stop_gradient

        def job(first: int, stop: int) -> None:
            own_z = _by_head(z, heads, first, stop)
            scores = vectors[first:stop] @ own_z.transpose(0, 2, 1)
            alpha = buffers.empty(stop - first, len(edges.indices))
            out = np.empty((stop - first, len(result), own_z.shape[2]), np.float32)
            mask = dropout.dropout, dropout.seed + first, heads
            score_edges(*edges, scores, SLOPE, alpha)
            sum_messages(edges.indptr, edges.indices, np.exp(alpha, out=alpha), own_z, *mask, out)
            _put_heads(out, result, first)
            if learns:
                saved[first] = alpha, SLOPE, *mask, own_z, scores, out

        bounds = even_bounds(heads, len(edges.indices) * heads * 80)
        run_blocks(job, bounds)
        ctx.saved = edges, vectors, saved, bounds, z.shape
        return cpu_tensor(result)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        from paddle_gnn.nn.attention_kernels import add_gradients

        edges, vectors, saved, bounds, shape = ctx.saved
        gradient, grad_messages = as_array(upstream), buffers.empty(*shape)

        def job(first: int, stop: int) -> np.ndarray:
            z, scores = saved[first][-3:-1]
            totals = grad_z, grad_scores = np.zeros_like(z), np.zeros_like(scores)
            own = _by_head(gradient, len(vectors), first, stop)
            add_gradients(edges.indptr, edges.indices, edges.own, *saved[first], own, *totals)
            grad_z += grad_scores.transpose(0, 2, 1) @ vectors[first:stop]
            _put_heads(grad_z, grad_messages, first)
            return grad_scores @ z

        grad_vectors = np.concatenate(run_blocks(job, bounds)).transpose(1, 0, 2)
        return cpu_tensor(grad_messages), cpu_tensor(np.ascontiguousarray(grad_vectors))


def _by_head(rows: np.ndarray, heads: int, first: int, stop: int) -> np.ndarray:
    """Some heads of [nodes, heads × units], as [heads, nodes, units]."""
    units = rows.shape[1] // heads
    cells = _as_cells(np.ascontiguousarray(rows), units)[:, first:stop].T.copy()
    return cells.view(np.float32).reshape(stop - first, len(rows), units)


def _put_heads(heads: np.ndarray, rows: np.ndarray, first: int) -> None:
    units = heads.shape[2]
    _as_cells(rows, units)[:, first : first + len(heads)] = _as_cells(heads, units)[..., 0].T


def _as_cells(array: np.ndarray, units: int) -> np.ndarray:
    """With a head's units as one item, which NumPy moves several times as fast."""
    return array.view(f"V{4 * units}")
