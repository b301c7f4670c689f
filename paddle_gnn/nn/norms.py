"""Normalisation of a hidden layer's output."""

from paddle_gnn.backend import Tensor, paddle

F = paddle.nn.functional
# Row-normalised words give outputs whose variance is below the usual 1e-5.
_EPSILON = 1e-8


class LayerNorm(paddle.nn.Layer):
    """Standardises each node's units (Ba et al. 2016)."""

    def __init__(self, units: int) -> None:
        super().__init__()
        one = paddle.nn.initializer.Constant(1.0)
        self.weight = self.create_parameter([units], dtype="float32", default_initializer=one)
        self.bias = self.create_parameter([units], dtype="float32", is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, _EPSILON)


class BatchNorm(LayerNorm):
    """Standardises each unit over the nodes (Ioffe and Szegedy 2015).

    Predictions use running means, so that a node's answer depends on no other's presence. They
    start from the first batch, where Paddle's own would need some hundred steps to forget 0 and 1.
    """

    def __init__(self, units: int) -> None:
        super().__init__(units)
        self.register_buffer("mean", paddle.zeros([units], "float32"))
        self.register_buffer("variance", paddle.ones([units], "float32"))
        self.steps = 0

    def forward(self, x: Tensor) -> Tensor:
        learns = self.training and x.shape[0] > 1
        momentum = min(self.steps / (self.steps + 10), 0.9)
        self.steps += learns
        statistics = self.mean, self.variance
        return F.batch_norm(x, *statistics, self.weight, self.bias, learns, momentum, _EPSILON)


NORMS = {"layer": LayerNorm, "batch": BatchNorm}
