"""The models. Each is a short file on top of `neural.NeuralModel`."""
