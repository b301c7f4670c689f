"""Graphs on disk: writing a store, opening it, and propagating over it in bounded memory."""
