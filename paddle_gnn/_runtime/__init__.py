"""Plumbing that knows nothing of graphs: threads, buffers, files, memory and progress."""
