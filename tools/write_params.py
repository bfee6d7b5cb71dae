"""Write params.yaml and conf/plain.yaml from the dataclasses that hold the defaults.

Run it after adding a key or changing a default, or after adding a key to an experiment.
"""

from pathlib import Path

from thetalab.config.params_file import default_line, default_params
from thetalab.config.schema import SECTIONS, defaults, read_params

ROOT = Path(__file__).resolve().parents[1]
PLAIN = """\
# @package _global_
# The default of each key that some experiment sets. Every experiment starts from these, because
# `dvc exp run` lays an experiment over the params.yaml that the one before it left.
"""
KEPT = ("data.source", "data.test")  # the user's data, which a recipe leaves alone


def plain() -> str:
    used = {key for path in ROOT.glob("conf/experiment/*.yaml") for key in read_params(path)}
    text = PLAIN
    for section in SECTIONS:
        keys = [k for k in defaults() if k in used and k.startswith(section) and k not in KEPT]
        text += f"{section}:\n{''.join(map(default_line, keys))}" if keys else ""
    return text


FILES = {"params.yaml": default_params, "conf/plain.yaml": plain}

if __name__ == "__main__":
    for name, content in FILES.items():
        (ROOT / name).write_text(content(), encoding="utf-8")
