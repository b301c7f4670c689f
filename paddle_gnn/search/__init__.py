"""Choosing and combining models on held-out labels."""
