"""Minimisers of any smooth function of a flat vector. They know nothing of networks."""
