"""A fitted model as a program of stock Paddle operations, for ``paddle.inference``."""
