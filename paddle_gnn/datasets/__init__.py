"""Graphs that ship with the package, and generated ones."""

NAMES = ("cora", "citeseer", "pubmed", "cora-public")
