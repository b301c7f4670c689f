"""A recurrent network that reads a layer's losses so far, and says when to stop training it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.linear import xavier

F = paddle.nn.functional
_INPUTS, _UNITS = 4, 8
_MOST_DECISIONS = 20
_PRICE = 0.3  # of a whole schedule, as a share of the first loss
_UPDATES, _EPISODES = 60, 64


class Curve(NamedTuple):
    """The loss after each epoch so far, of ``epochs`` at most, for the layer at a ``depth``."""

    losses: Sequence[float]
    epochs: int
    depth: int

    @property
    def stride(self) -> int:
        """The epochs between two decisions."""
        return -(-self.epochs // _MOST_DECISIONS)

    def observations(self) -> np.ndarray:
        """For each decision: the loss, its last fall, the share of epochs spent, and the layer."""
        spent = np.arange(self.stride, len(self.losses) + 1, self.stride)
        losses = np.array(self.losses)[spent - 1] / (self.losses[0] or 1)
        falls = -np.diff(losses, prepend=1.5) * self.epochs / self.stride
        columns = losses, np.tanh(falls), spent / self.epochs, np.full(len(spent), self.depth > 0)
        return np.column_stack(columns).astype(np.float32)


class Controller(paddle.nn.Layer):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        zeros = paddle.nn.initializer.Constant(0.0)
        shapes = {"gates": (_INPUTS + _UNITS, 4 * _UNITS), "decision": (_UNITS, 1)}
        for name, shape in shapes.items():
            setattr(self, name, layer := paddle.nn.Linear(*shape, zeros))
            layer.weight.set_value(xavier(shape, sum(shape), rng))
        self.decision.bias.set_value(
            np.full(1, -2, np.float32)
        )  # so that it first explores late stops too

    def forward(self, observations: Tensor) -> Tensor:
        """An LSTM, from [curves, decisions, inputs] to the logit of stopping at each decision."""
        state = cell = paddle.zeros([observations.shape[0], _UNITS], "float32")
        states = []
        for seen in observations.unbind(1):
            gates = self.gates(paddle.concat([seen, state], 1))
            enter, keep, show = F.sigmoid(gates[:, _UNITS:]).chunk(3, 1)
            cell = keep * cell + enter * gates[:, :_UNITS].tanh()
            states.append(state := show * cell.tanh())
        return self.decision(paddle.stack(states, 1))[:, :, 0]

    @paddle.enable_grad()
    def learn(self, curves: Sequence[Curve], rng: np.random.Generator) -> None:
        """REINFORCE (Williams 1992). An episode stops somewhere on one of the whole ``curves``,
        and pays its loss there and a price for the epochs.
        """
        seen = np.stack([curve.observations() for curve in curves])
        costs, inputs = seen[:, :, 0] + _PRICE * seen[:, :, 2], paddle.to_tensor(seen)
        optimizer = paddle.optimizer.Adam(0.1, parameters=self.parameters())
        places = np.arange(seen.shape[1])
        for _ in range(_UPDATES):
            logits = self(inputs)
            stops = rng.random((_EPISODES, *costs.shape)) < F.sigmoid(logits).numpy()
            ends = np.where(stops.any(axis=2), stops.argmax(axis=2), places[-1])[:, :, None]
            paid = np.take_along_axis(costs[None], ends, 2)
            excess = (paid - paid.mean(axis=0)) / (paid.std(axis=0) + 0.01)
            went_on, stopped = (
                paddle.to_tensor((excess * taken).mean(axis=0), "float32")
                for taken in (places < ends, (places == ends) & stops)
            )
            optimizer.clear_grad()
            (went_on * F.log_sigmoid(-logits) + stopped * F.log_sigmoid(logits)).sum().backward()
            optimizer.step()

    @paddle.no_grad()
    def stops(self, curve: Curve) -> bool:
        """Whether most of its episodes would have ended by now."""
        if len(curve.losses) % curve.stride:
            return False
        logits = self(paddle.to_tensor(curve.observations()[None]))
        return bool(F.log_sigmoid(-logits).sum().exp() < 0.5)
