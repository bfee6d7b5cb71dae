"""The mathematics: parameters, activations, backpropagation, the objective and its check."""
