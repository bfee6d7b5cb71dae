"""Writing params.yaml: a new one that holds the defaults, or some values into one that exists."""

import inspect
import io
import json
from pathlib import Path

from ruamel.yaml import YAML

from thetalab.base.files import write_text
from thetalab.config.grammar import MAPPINGS
from thetalab.config.schema import FORMAT_VERSION, SECTIONS, Flat, defaults, key_of

HEADER = f"""\
# The project's settings. The course's three come first: hidden, lambda and max_iter.
# docs/reference/parameters.md explains every key. `dvc exp run` drops these comments.
format_version: {FORMAT_VERSION}
"""


def default_params() -> str:
    """Return the text of a new params.yaml. Each dataclass's docstring heads its keys."""
    text = HEADER
    written: set[str] = set()
    for section, options in SECTIONS.items():
        text += f"\n{section}:\n"
        for group in reversed(options.__mro__):
            keys = [key_of(section, name) for name in inspect.get_annotations(group)]
            keys = [key for key in keys if key not in written]  # a subclass may declare one again
            written.update(keys)
            if keys:
                heading = str(group.__doc__).splitlines()[0].rstrip(".")
                text += f"  # {heading}\n" + "".join(map(default_line, keys))
    return text


def default_line(key: str) -> str:
    """Return the line that gives a key its default, as `dvc exp run` would write it."""
    value = {} if key in MAPPINGS else defaults()[key]
    text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"  {key.partition('.')[2]}: {text}\n"


def set_params(path: Path, values: Flat) -> None:
    """Write these values into a params.yaml, which keeps its comments and its order."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.default_flow_style = None
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    content = yaml.load(path.read_text("utf-8-sig")) or {}
    for key, value in values.items():
        section, name = key.split(".", 1)
        content[section] = content.get(section) or {}
        content[section][name] = value
    text = io.StringIO()
    yaml.dump(content, text)
    write_text(path, text.getvalue())
