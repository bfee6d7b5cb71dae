"""A model in other programs' formats. Each takes raw features, as the model itself does."""

from pathlib import Path

from thetalab.errors import InputError, naming
from thetalab.files import replacing
from thetalab.model import Model


def export(model: Model, path: Path) -> None:
    with naming(path):
        if path.suffix.lower() == ".mat":
            from thetalab.export.mat import write
        elif path.suffix.lower() == ".onnx":
            try:
                from thetalab.export.onnx_graph import write
            except ModuleNotFoundError:
                raise InputError("ONNX needs the extra `onnx`: pip install onnx") from None
        else:
            raise InputError("the name must end in .mat or .onnx")
        with replacing(path) as temporary:
            write(model, temporary)
