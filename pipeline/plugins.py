"""Your own activations, optimisers and metrics."""
