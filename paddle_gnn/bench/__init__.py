"""Timing this package beside PyTorch, PyG, DGL and stock PGL."""
