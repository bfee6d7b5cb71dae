"""The drawing page, on which a model reads what is drawn."""
