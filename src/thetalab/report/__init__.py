"""Runs and sweeps as one HTML file, with its pictures inside it."""
