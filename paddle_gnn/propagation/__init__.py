"""Normalisation and sparse products. Nothing here loads Paddle."""
