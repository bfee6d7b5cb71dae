"""Runs in MLflow.

Importing MLflow takes seconds. So `store`, and the modules that need it, are imported only when a
store is opened.
"""
