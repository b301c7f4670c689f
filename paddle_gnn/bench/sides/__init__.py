"""One script per side, each run in a process of its own, perhaps by another Python.

So they import ``harness`` as a sibling file, and only ``side_ours`` imports paddle_gnn.
"""
