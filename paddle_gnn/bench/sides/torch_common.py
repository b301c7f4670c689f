"""What the three PyTorch sides share: inputs, feature scaling and the training loop."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from harness import Run
from torch import Tensor

warnings.filterwarnings("ignore", "Sparse")  # that CSR tensors are in beta


def set_up(data: Any) -> None:
    """Seed PyTorch, and turn the arrays into its tensors."""
    torch.manual_seed(data.seed)
    for name in ("edges", "labels", "train", "val"):
        setattr(data, name, torch.from_numpy(getattr(data, name)).long())
    x = data.features
    data.features = from_scipy(x) if sp.issparse(x) else torch.from_numpy(x)


def csr(indptr: Any, indices: Any, values: Any, shape: tuple[int, ...]) -> Tensor:
    """With 32-bit indices, which MKL would otherwise convert to in every product."""
    indptr, indices = torch.as_tensor(indptr).int(), torch.as_tensor(indices).int()
    return torch.sparse_csr_tensor(
        indptr, indices, torch.as_tensor(values), shape, check_invariants=False
    )


def from_scipy(matrix: sp.csr_array) -> Tensor:
    return csr(matrix.indptr, matrix.indices, matrix.data, matrix.shape)


def to_scipy(matrix: Tensor) -> sp.csr_array:
    parts = (matrix.values(), matrix.col_indices(), matrix.crow_indices())
    return sp.csr_array(tuple(part.numpy() for part in parts), shape=tuple(matrix.shape))


def with_values(matrix: Tensor, values: Any) -> Tensor:
    return csr(matrix.crow_indices(), matrix.col_indices(), values, matrix.shape)


def take_rows(x: Tensor, rows: np.ndarray) -> Tensor:
    return from_scipy(to_scipy(x)[rows]) if x.is_sparse_csr else x[rows]


def times(matrix: Tensor, x: Tensor) -> Tensor:
    """``matrix @ x``, without the zero fill and copy that ``@`` adds for a CSR matrix."""
    out = torch.empty(matrix.shape[0], x.shape[1])
    return torch.addmm(out, matrix, x.float().contiguous(), beta=0, out=out)


def transposed(matrix: Tensor) -> Tensor:
    return from_scipy(to_scipy(matrix).T.tocsr()) if matrix.is_sparse_csr else matrix.T


class Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, transpose: Tensor, x: Tensor) -> Tensor:
        context.transpose = transpose
        return times(matrix, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, times(context.transpose, gradient)


def dropout(x: Tensor, share: float) -> Tensor:
    """Several times as fast on a CPU as PyTorch's own, which draws with ``bernoulli``."""
    return x * torch.rand_like(x).ge_(share).div_(1 - share)


def scaled_features(data: Any, run: Run) -> Tensor:
    x = data.features
    if not run.settings["normalize_rows"]:
        return x
    if not x.is_sparse_csr:
        return x / x.sum(1, keepdim=True).clamp(min=1e-12)
    rows = to_scipy(x)
    totals = np.repeat(np.maximum(rows.sum(axis=1), 1e-12), np.diff(rows.indptr))
    return with_values(x, rows.data / totals)


def adam(parameters: Iterable[Tensor], run: Run) -> torch.optim.Optimizer:
    lr, decay = run.settings["lr"], run.settings["weight_decay"]
    return torch.optim.Adam(parameters, lr, weight_decay=decay, fused=True)


def train(
    train_logits: Callable[[], Tensor],
    optimiser: torch.optim.Optimizer,
    data: Any,
    run: Run,
    all_logits: Callable[[], Tensor],
) -> np.ndarray:
    """Run every epoch, then label every node."""
    targets = data.labels[data.train]
    # Without instructions for it, a dense product in bfloat16 is many times slower.
    narrow = run.uses("bfloat16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()

    def loss() -> Tensor:
        if not narrow:
            return torch.nn.functional.cross_entropy(train_logits(), targets)
        with torch.autocast("cpu", torch.bfloat16):
            return torch.nn.functional.cross_entropy(train_logits(), targets)

    if run.uses("compile"):
        run.off_the_clock(torch.compiler.reset)
        loss = torch.compile(loss, dynamic=False)
        run.off_the_clock(lambda: loss().backward())
    run.finished("prepare")
    for _ in range(run.settings["epochs"]):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        if run.val_curve is not None:
            with torch.no_grad():
                right = all_logits()[data.val].argmax(1) == data.labels[data.val]
            run.val_curve.append(right.float().mean().item())
    run.finished("train")
    with torch.no_grad():
        predicted = all_logits().argmax(1).numpy()
    run.finished("predict")
    return predicted


def train_stack(
    layers: list[torch.nn.Module], apply: Callable[[Any, Tensor], Tensor], data: Any, run: Run
) -> np.ndarray:
    """Train a library's stock layers, with an activation and dropout between them."""
    x, settings = scaled_features(data, run), run.settings
    activation = torch.nn.functional.elu_ if "heads" in settings else torch.relu_

    def dropped_inputs(share: float) -> Tensor:
        return with_values(x, dropout(x.values(), share)) if x.is_sparse_csr else dropout(x, share)

    def logits(training: bool) -> Tensor:
        share = training and settings.get("input_dropout")
        h = apply(layers[0].train(training), dropped_inputs(share) if share else x)
        for layer in layers[1:]:
            dropped = torch.nn.functional.dropout(activation(h), settings["dropout"], training)
            h = apply(layer.train(training), dropped)
        return h

    optimiser = adam(torch.nn.ModuleList(layers).parameters(), run)
    return train(lambda: logits(True)[data.train], optimiser, data, run, lambda: logits(False))
