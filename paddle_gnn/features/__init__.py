"""From a graph's raw columns to the numbers that a model takes, fitted once and saved."""
