"""The loop, and all that it takes: tasks, optimisers, and the context that feeds it."""
