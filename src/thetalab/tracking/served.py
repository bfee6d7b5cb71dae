"""What MLflow calls to load a logged model. Stored models name this module: it must not move."""

from typing import Any

from thetalab.model.model import Model, load_model


class Served:
    """With the parameter `probabilities`, it gives a column for each class."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> Any:
        if not (params or {}).get("probabilities"):
            return self.model.predict(rows)
        import pandas as pd

        return pd.DataFrame(self.model.predict_proba(rows), columns=map(str, self.model.labels))

    def get_raw_model(self) -> Model:
        return self.model


def _load_pyfunc(path: str) -> Served:
    return Served(load_model(path))
