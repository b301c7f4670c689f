"""Your own network of stock Paddle and PGL layers, as a model."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.files import PathLike
from paddle_gnn.backend import import_pgl, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.nn.accelerate import accelerate
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.weights import get_weights, set_weights
from paddle_gnn.training.context import Context, GraphView, Nodes, Workload
from paddle_gnn.training.footprint import network_memory
from paddle_gnn.training.job import Job
from paddle_gnn.training.optimizers import Recipe

_RANDOM_STATE = threading.RLock()  # Paddle has one for the whole process


@dataclass(eq=False, repr=False)
class Custom(NetworkModel):
    """Trains the ``paddle.nn.Layer`` that ``build(inputs, outputs)`` returns.

    Its ``forward(graph, features)`` gives the logits [N, outputs]. ``features`` is a dense tensor
    [N, inputs]. ``graph`` is a ``pgl.Graph`` from `pg.accelerate`, with a self-loop on each node
    and the weights [E, 1] in ``edge_feat["weight"]``.

    A saved folder names no code, so open it with ``pg.load_model(folder, build=build)``.
    The keywords are those of `NetworkModel`.
    """

    build: Callable[[int, int], paddle.nn.Layer]
    _: KW_ONLY

    @property
    def depth(self) -> None:
        return None

    def make_network(self, rng: np.random.Generator) -> paddle.nn.Layer:
        with _seeded(self.seed):
            network = self.build(self.encoder.width, self.task.outputs)
        if not isinstance(network, paddle.nn.Layer):
            raise InputError(
                f"build must return a paddle.nn.Layer, not a {type(network).__name__}."
            )
        if not any(each.trainable for each in network.parameters()):
            raise InputError(
                "The network has no parameters to train. Keep a list of layers in a "
                "paddle.nn.LayerList."
            )
        # If `build` always returns the same layer, one fit must not start where another ended.
        network = copy.deepcopy(network)
        for layer in network.sublayers(include_self=True):
            # PGL's `SGCConv` and `SSGCConv` would give their first result for any later input.
            if getattr(layer, "cached", False) is True and hasattr(layer, "cached_output"):
                layer.cached = False
        return network

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        assert isinstance(view, Context)
        if "pgl" not in view.cache:
            edges = view.matrix("none").to_scipy().tocoo()
            pairs = np.column_stack([edges.col, edges.row]).astype(np.int64)
            weights = {"weight": edges.data[:, None]}
            graph = accelerate(import_pgl().Graph(pairs, edges.shape[0], edge_feat=weights))
            view.cache["pgl"] = graph, paddle.to_tensor(view.features.to_array(), "float32")
        graph, features = view.cache["pgl"]
        return Inputs(graph, features, None if nodes is None else paddle.to_tensor(nodes))

    def workload(self, graph: Graph) -> Workload:
        sizes = [self.encoder.width, 64, self.task.outputs]  # the hidden width is a guess
        held = 8 * graph.num_nodes * sizes[0] + 64 * len(graph.adjacency.indices)
        return Workload(repr(self), sizes, held + network_memory(graph, sizes))

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        return recipe if self.optimizer == "lbfgs" else replace(recipe, lr=0.01)

    def input_gain(self, job: Job) -> float:
        return 1.0  # which weights meet the features is not known

    def train_on_batches(self, job: Job) -> None:
        with paddle.no_grad():
            self.infer(job.context, None, False)  # a wrong shape shows before any training
        with _seeded(self.seed + 1):
            super().train_on_batches(job)
        with paddle.no_grad():
            with _seeded(self.seed):
                trained = self.inputs(job.context, None).through(self.network).numpy()
            rebuilt = self.infer(job.context, None, False)
        if np.abs(trained - rebuilt).max() > 1e-3 * np.abs(trained).max():
            raise InputError(
                "The network gives other logits once it is built again and given the trained "
                "weights, so it could not be saved. Keep its constants in buffers "
                "(register_buffer), and turn dropout off where self.training is false."
            )

    def infer(self, context: Context, nodes: Nodes, hidden: bool) -> np.ndarray:
        with _seeded(self.seed):
            logits = self.fresh_network()(*self.inputs(context, None)[:2])
        wanted = [context.graph.num_nodes, self.task.outputs]
        if not paddle.is_tensor(logits) or (logits.shape, logits.dtype) != (wanted, paddle.float32):
            found = f"{logits.dtype} {logits.shape}" if paddle.is_tensor(logits) else type(logits)
            raise InputError(f"The network must give float32 logits {wanted}, and gave {found}.")
        return as_array(logits.contiguous())[slice(None) if nodes is None else nodes]

    def fresh_network(self) -> paddle.nn.Layer:
        """As `load_model` would make it, so that nothing is left over from another graph."""
        network = self.make_network(np.random.default_rng(self.seed))
        set_weights(network, get_weights(self.network))
        network.eval()
        return network

    def for_explaining(self) -> NetworkModel:
        return self.from_state(self.state(), build=self.build)

    def export(self, folder: PathLike) -> None:
        raise InputError(
            "A Custom model cannot be exported: its forward pass takes a pgl.Graph, which a "
            "program for paddle.inference cannot be given. Use save, or one of the built-in models."
        )

    def describe(self) -> dict[str, str]:
        count = sum(int(np.prod(each.shape)) for each in self.network.parameters())
        model = f"Custom, {type(self.network).__name__} with {count:,} parameters"
        return super().describe() | {"model": model + ", smooth" * self.smooth}


@contextmanager
def _seeded(seed: int) -> Iterator[Any]:
    """Stock layers draw on the global generators. The caller gets those back as they were."""
    with _RANDOM_STATE:
        paddles, numpys = paddle.get_rng_state(), np.random.get_state()
        try:
            np.random.seed(seed % 2**31)
            yield paddle.seed(seed % 2**31)
        finally:
            np.random.set_state(numpys)
            paddle.set_rng_state(paddles)
