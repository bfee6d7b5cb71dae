"""One run: its folder, its data, fitting and scoring, and its record."""
