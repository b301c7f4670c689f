"""Paddle layers and operations that run on our kernels."""
