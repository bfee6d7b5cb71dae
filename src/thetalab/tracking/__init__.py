"""Runs in MLflow. `store`, `log` and `models` import it, which takes seconds, so they load late."""
