"""Sweeps: plan the trials, run them, log them and summarise them."""
