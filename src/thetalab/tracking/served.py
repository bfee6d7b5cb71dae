"""What MLflow calls to load a logged model. Stored models name this module: it must not move."""

from base64 import b64decode
from typing import Any

from thetalab.base.errors import InputError
from thetalab.model.model import Model, load_model

PICTURE = "picture"  # the column that holds pictures


class Served:
    """With the parameter `probabilities`, it gives a column for each class."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> Any:
        if self.model.schema.image:
            rows = _with_decoded_pictures(rows)
        if not (params or {}).get("probabilities"):
            return self.model.predict(rows)
        import pandas as pd

        return pd.DataFrame(self.model.predict_proba(rows), columns=map(str, self.model.labels))

    def get_raw_model(self) -> Model:
        return self.model


def _with_decoded_pictures(rows: Any) -> Any:
    """Take any text for a picture in base64. A client must not name one of the server's files."""
    import pandas as pd

    if isinstance(rows, pd.DataFrame | dict) and PICTURE in rows:
        rows = rows[PICTURE]
    if getattr(rows, "ndim", 1) > 1:
        return rows
    cells = pd.Series(rows).tolist()
    try:
        return [b64decode(cell) if isinstance(cell, str) else cell for cell in cells]
    except ValueError as error:
        raise InputError(f"each picture must be a file's contents in base64: {error}") from None


def _load_pyfunc(path: str) -> Served:
    return Served(load_model(path))
