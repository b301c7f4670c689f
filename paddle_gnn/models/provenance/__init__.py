"""What a model remembers of its training nodes, so that no test figure counts them."""
