"""What MLflow calls to load a logged model. Stored models name this module: it must not move."""

from base64 import b64decode
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from thetalab.base import plugins
from thetalab.model.model import Model, load_model

PICTURE = "picture"  # the column that holds pictures
PLUGINS = "plugins.py"  # beside the model's file, if its activation is a user's own


class Served:
    """A model as MLflow calls it.

    With the parameter `probabilities`, it gives a column for each class. With `force`, it answers
    rows that lie far outside its training range.
    """

    def __init__(self, model: Model, plugins_text: str = "") -> None:
        self.model = model
        self._plugins = plugins_text

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> Any:
        if self.model.schema.image:
            rows = _with_decoded_pictures(rows)
        params = params or {}
        force = params.get("force", False)
        # The file that was logged with the model counts, whatever the project's file says now.
        with plugins.using(self._plugins) if self._plugins else nullcontext():
            if not params.get("probabilities"):
                return self.model.predict(rows, force)
            probabilities = self.model.predict_proba(rows, force)
        import pandas as pd

        return pd.DataFrame(probabilities, columns=map(str, self.model.labels))

    def get_raw_model(self) -> Model:
        return self.model


def _with_decoded_pictures(rows: Any) -> Any:
    """Turn the pictures of a request into a list of files' contents. Rows of pixels stay rows."""
    import pandas as pd

    if isinstance(rows, pd.DataFrame | dict) and PICTURE in rows:
        rows = rows[PICTURE]
    return rows if getattr(rows, "ndim", 1) > 1 else list(map(_decoded, pd.Series(rows)))


def _decoded(cell: Any) -> Any:
    """Decode base64, which MLflow has done for `dataframe_records` but not for `inputs`.

    Text always becomes bytes, or a client could name one of the server's files.
    """
    data = cell.encode() if isinstance(cell, str) else cell
    with suppress(ValueError, AttributeError):
        return b64decode(data.replace(b"\n", b""), validate=True)
    return data


def _load_pyfunc(path: str) -> Served:
    beside = Path(path).with_name(PLUGINS)
    text = beside.read_text("utf-8") if beside.exists() else ""
    with plugins.using(text):
        return Served(load_model(path), text)
