"""A whole run: the stages in a row, and the last of them, which logs the run to MLflow."""
