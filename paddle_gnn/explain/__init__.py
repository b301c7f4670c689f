"""Which neighbours and which features led to a prediction."""
