"""The only importer of MLflow. That takes seconds, so it happens when a record is delivered."""

import os

# MLflow reads these when it is imported. The first two stop its calls to the outside.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
for _name, _value in {
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_UV_AUTO_DETECT": "false",  # a logged model must not require the project's packages
    "MLFLOW_LOG_UV_FILES": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # the outbox retries, and makes nobody wait
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
}.items():
    os.environ.setdefault(_name, _value)
