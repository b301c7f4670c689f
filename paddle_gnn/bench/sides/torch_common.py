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


def to_tensors(data: Any) -> None:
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


def scaled_features(data: Any, run: Run) -> Tensor:
    x = data.features
    if not run.settings["normalize_rows"]:
        return x
    if not x.is_sparse_csr:
        return x / x.sum(1, keepdim=True).clamp(min=1e-12)
    rows = to_scipy(x)
    totals = np.repeat(np.maximum(rows.sum(axis=1), 1e-12), np.diff(rows.indptr))
    return csr(rows.indptr, rows.indices, rows.data / totals, rows.shape)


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
    run.finished("prepare")
    for _ in range(run.settings["epochs"]):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(train_logits(), targets).backward()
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
    """Train a library's stock layers, with ReLU and dropout between them."""
    x = scaled_features(data, run)

    def logits(training: bool) -> Tensor:
        h = apply(layers[0], x)
        for layer in layers[1:]:
            dropped = torch.nn.functional.dropout(h.relu_(), run.settings["dropout"], training)
            h = apply(layer, dropped)
        return h

    optimiser = adam(torch.nn.ModuleList(layers).parameters(), run)
    return train(lambda: logits(True)[data.train], optimiser, data, run, lambda: logits(False))
