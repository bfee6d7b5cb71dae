"""Write params.yaml and conf/plain.yaml from the dataclasses that hold the defaults.

Run it after adding a key or changing a default, or after adding a key to an experiment.
"""

import inspect
import json
from pathlib import Path

from thetalab.config.grammar import MAPPINGS
from thetalab.config.schema import FORMAT_VERSION, SECTIONS, defaults, key_of, read_params

ROOT = Path(__file__).resolve().parents[1]
PARAMS = f"""\
# The project's settings. The course's three come first: hidden, lambda and max_iter.
# docs/reference/parameters.md explains every key. `dvc exp run` drops these comments.
format_version: {FORMAT_VERSION}
"""
PLAIN = """\
# @package _global_
# The default of each key that some experiment sets. Every experiment starts from these, because
# `dvc exp run` lays an experiment over the params.yaml that the one before it left.
"""
KEPT = ("data.source", "data.test")  # the user's data, which a recipe leaves alone


def line(key: str) -> str:
    value = {} if key in MAPPINGS else defaults()[key]  # as `dvc exp run` writes them
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"  {key.partition('.')[2]}: {text}\n"


def params() -> str:
    text, written = PARAMS, set()
    for section, kind in SECTIONS.items():
        text += f"\n{section}:\n"
        for group in reversed(kind.__mro__):
            keys = [key_of(section, name) for name in inspect.get_annotations(group)]
            if keys := [key for key in keys if key not in written]:
                text += f"  # {group.__doc__.splitlines()[0].rstrip('.')}\n"
                text += "".join(map(line, keys))
                written.update(keys)
    return text


def plain() -> str:
    used = {key for path in ROOT.glob("conf/experiment/*.yaml") for key in read_params(path)}
    text = PLAIN
    for section in SECTIONS:
        keys = [k for k in defaults() if k in used and k.startswith(section) and k not in KEPT]
        text += f"{section}:\n{''.join(map(line, keys))}" if keys else ""
    return text


FILES = {"params.yaml": params, "conf/plain.yaml": plain}

if __name__ == "__main__":
    for name, content in FILES.items():
        (ROOT / name).write_text(content(), encoding="utf-8")
