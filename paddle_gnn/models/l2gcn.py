"""L2-GCN: L-GCN with a learned rule for when each layer stops."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.models.lgcn import LGCN, Trial
from paddle_gnn.models.saving import read_state
from paddle_gnn.nn.devices import on_device
from paddle_gnn.nn.weights import get_weights, set_weights
from paddle_gnn.training.controller import Controller, Curve
from paddle_gnn.training.job import Job
from paddle_gnn.training.loop import Stop

_TRIALS, _MOST_TRIED = 2, 50_000


@dataclass(kw_only=True, eq=False, repr=False)
class L2GCN(LGCN):
    """You et al. 2020: an `LGCN` whose `Controller` ends each layer, at ``epochs`` at the latest.

    The controller learns from trials of the layer on samples of the training nodes. The authors
    train a new network for each episode, and reward it after the last layer. Ours replay the
    trials' losses, and each layer has its own reward.

    Args:
        controller: the folder of a saved L2GCN. Its controller is used as it is, which saves the
            trials. The rest are as in `LGCN`.

    Attributes after `fit`:
        policy: the `Controller`, which is saved with the model.
    """

    controller: str | None = None

    def train_on_batches(self, job: Job) -> None:
        self.policy, self._curves = Controller(np.random.default_rng(self.seed)), list[Curve]()
        if self.controller is not None:
            if "policy" not in (state := read_state(Path(self.controller))):
                raise InputError(f"{self.controller} holds no L2GCN, and so no controller.")
            set_weights(self.policy, state["policy"])
        super().train_on_batches(job)

    def stopping(self, trial: Trial, nodes: np.ndarray, depth: int) -> Stop:
        epochs, rng = self.recipe.epochs, np.random.default_rng([self.seed, 2, depth])
        if self.controller is None:
            with self._timed("search"):
                for _ in range(_TRIALS):
                    some = np.sort(rng.permutation(nodes)[: min(1 + len(nodes) // 2, _MOST_TRIED)])
                    self._curves.append(Curve(trial(some), epochs, depth))
                self.policy.learn(self._curves, rng)
        return lambda losses: self.policy.stops(Curve(losses, epochs, depth))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"policy": get_weights(self.policy)}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        with on_device(self.device):
            self.policy = Controller(np.random.default_rng(self.seed))
            set_weights(self.policy, state["policy"])
