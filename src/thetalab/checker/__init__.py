"""`thetalab check`: a student's own functions for exercises 3 to 5, judged by their numbers."""
