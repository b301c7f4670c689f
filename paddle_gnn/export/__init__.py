"""A fitted model as a program of stock Paddle operations, for ``paddle.inference``.

Training runs on kernels that exist only in this package, so the forward pass is stated again
here. The tests hold the two to the same probabilities.
"""
