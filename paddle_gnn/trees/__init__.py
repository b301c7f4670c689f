"""Gradient-boosted trees on each node's columns and on aggregates over its neighbours."""
