"""Rewrite the generated part of docs/reference/commands.md, parameters.md and python.md.

Each page has its own prose, and between START and END a part that is made from the code. Run this
after changing a command's arguments, a key's docstring or a public docstring.
"""

import argparse
import ast
import inspect
import itertools
import json
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import thetalab
from thetalab.cli.main import COMMANDS
from thetalab.config.schema import SECTIONS, defaults, key_of

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "docs" / "reference"
START = "<!-- tools/write_reference.py writes what follows. To change it, edit the code. -->"
END = "<!-- The generated part ends here. -->"
SECTION = re.compile(r"(?m)^(Args|Attributes|Returns|Yields|Raises|Examples?|Notes?):\n")
LISTS = ("Args", "Attributes", "Raises")


def table(header: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table. A cell may have line breaks and vertical bars."""

    def line(cells: list[str]) -> str:
        flat = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(flat)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def code_block(language: str, line: str) -> str:
    """Return a long line as a block of code, wrapped."""
    wrapped = textwrap.fill(line, 80, subsequent_indent="    ", break_on_hyphens=False)
    return f"```{language}\n{wrapped}\n```"


def as_sentence(text: str) -> str:
    """Return the text with a capital at its start and a full stop at its end."""
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


# The commands


def command_parser(name: str) -> argparse.ArgumentParser:
    """Return a parser with the arguments of `thetalab NAME`."""
    module, _ = COMMANDS[name]
    parser = argparse.ArgumentParser(f"thetalab {name}", add_help=False)
    getattr(import_module(f"thetalab.cli.{module}"), f"{name}_arguments")(parser)
    return parser


def argument_row(action: argparse.Action) -> list[str]:
    """Return how an argument is written, and its help."""
    words = [", ".join(action.option_strings)]
    if action.nargs != 0:
        choices = "{" + ",".join(action.choices) + "}" if action.choices else ""
        words.append(str(action.metavar or choices or action.dest.upper()))
    meaning = (action.help or "") % vars(action)
    return [f"`{' '.join(words).strip()}`", meaning.replace("<", "&lt;")]


def commands() -> Iterator[str]:
    """Yield the paragraphs of the page of commands."""
    overview = [[f"[`{name}`](#thetalab-{name})", COMMANDS[name][1]] for name in COMMANDS]
    yield table(["Command", "What it does"], overview)
    for name, (_, summary) in COMMANDS.items():
        parser = command_parser(name)
        # argparse wraps the usage to the terminal, and differently in each version of Python.
        usage = " ".join(parser.format_usage().split()[1:])
        yield f"## thetalab {name}"
        yield as_sentence(summary)
        yield code_block("text", usage)
        actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        if actions:
            yield table(["Argument", "Meaning"], list(map(argument_row, actions)))
        if parser.epilog:
            is_laid_out = "  " in parser.epilog
            yield f"```text\n{parser.epilog.strip()}\n```" if is_laid_out else parser.epilog


# The keys


def field_docstrings(group: type) -> dict[str, str]:
    """Return the docstring under each field that the class itself declares."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(group))).body
    found = {}
    for statement, following in itertools.pairwise([*definition.body, None]):
        if isinstance(statement, ast.AnnAssign):
            has_docstring = isinstance(following, ast.Expr)
            found[statement.target.id] = following.value.value if has_docstring else ""
    return found


def key_groups(section: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the heading of each group of a section's keys, and what its keys mean."""
    groups = SECTIONS[section].__mro__[-2::-1]  # from the base classes on, without `object`
    meanings: dict[str, str] = {}
    for group in groups:
        meanings |= {name: text for name, text in field_docstrings(group).items() if text}
    listed: set[str] = set()
    for group in groups:
        names = [name for name in field_docstrings(group) if name not in listed]
        listed.update(names)
        if names:
            heading = group.__doc__.splitlines()[0].rstrip(".")
            yield heading, {key_of(section, name): meanings.get(name, "") for name in names}


def choice_row(path: Path) -> list[str]:
    """Return how to choose a file of conf/, and its opening comment or else its settings."""
    text = path.read_text(encoding="utf-8")
    comment = " ".join(re.findall(r"(?m)^# ([^@].*)", text))
    linked = re.sub(r"docs/(\S+\.md)", r"[\g<0>](../\1)", comment)
    return [f"`{path.parent.name}={path.stem}`", linked or f"Sets `{text.strip()}`."]


def parameters() -> Iterator[str]:
    """Yield the paragraphs of the page of keys, after a table of the groups' choices."""
    yield table(["Choice", "What it is"], list(map(choice_row, sorted(ROOT.glob("conf/*/*.yaml")))))
    values = defaults()

    def default(key: str) -> str:
        value = values[key]
        return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")

    for section in SECTIONS:
        yield f"## The `{section}` section"
        groups = list(key_groups(section))
        for heading, meanings in groups:
            if len(groups) > 1:
                yield f"### {heading}"
            rows = [[f"`{key}`", f"`{default(key)}`", text] for key, text in meanings.items()]
            yield table(["Key", "Default", "Meaning"], rows)


# The Python interface


def stage_scripts(name: str) -> list[str]:
    """Return the scripts of pipeline/ that call a public function, and so are its examples."""
    scripts = sorted(ROOT.glob("pipeline/*.py"))
    return [path.name for path in scripts if f"tl.{name}(" in path.read_text(encoding="utf-8")]


def public_objects() -> Iterator[tuple[str, Any]]:
    """Yield each public name with its object. A class is followed by its documented members.

    A member is documented if the class's docstring names it in backticks, as `predict`. The
    functions of the pipeline's stages come last.
    """
    for name in sorted(thetalab.__all__, key=lambda n: (bool(stage_scripts(n)), n.casefold())):
        value = getattr(thetalab, name)
        yield name, value
        if not inspect.isclass(value):
            continue
        for word in dict.fromkeys(re.findall(r"`\.?([a-z]\w*)[`(]", value.__doc__ or "")):
            member = getattr(value, word, None)
            if inspect.isfunction(member) and member.__module__.startswith("thetalab"):
                yield f"{name}.{word}", member


def signature(name: str, value: Any) -> str:
    """Return how to call it, without annotations. Classes that users do not build have none."""
    if inspect.isclass(value) and "Args:" not in (value.__doc__ or ""):
        return ""
    full = inspect.signature(value)
    kept = [p.replace(annotation=p.empty) for p in full.parameters.values() if p.name != "self"]
    call = re.sub(r"<function .*?>", "...", name + str(inspect.Signature(kept)))
    return code_block("python", call.replace("'", '"'))  # as ruff formats it


def prose(text: str) -> str:
    """Return the text with each run of doctest examples in a code block."""

    def fenced(examples: re.Match[str]) -> str:
        return f"\n```pycon\n{textwrap.dedent(examples[0]).strip()}\n```\n"

    with_blocks = re.sub(r"(?m)^ *>>> .*(\n.+)*", fenced, text)
    return re.sub(r"\n{3,}", "\n\n", with_blocks).strip()


def docstring_paragraphs(docstring: str) -> Iterator[str]:
    """Yield a docstring in Google's style as Markdown."""
    summary, *rest = SECTION.split(docstring)
    yield prose(summary)
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        indented, *after = re.split(r"(?m)^(?=\S)", text, maxsplit=1)
        body = textwrap.dedent(indented).strip()
        yield f"**{'Arguments' if title == 'Args' else title}**"
        if title in LISTS:
            items = [item.partition(":") for item in re.split(r"\n(?=\S)", body)]
            yield "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, _, text in items)
        else:
            yield prose(body)
        yield from map(prose, after)


def python() -> Iterator[str]:
    """Yield the paragraphs of the page of public names."""
    described = set()
    heading = ""
    for name, value in public_objects():
        if value in described:  # a method that two classes share
            continue
        described.add(value)
        scripts = stage_scripts(name)
        part = "## The stages of the pipeline" if scripts else "## Data, networks and models"
        if part != heading:
            heading = part
            yield heading
        yield f"{'####' if '.' in name else '###'} `{name}`"
        yield signature(name, value)
        yield from docstring_paragraphs(inspect.cleandoc(value.__doc__ or ""))
        if scripts:
            links = (f"[pipeline/{script}](../../pipeline/{script})" for script in scripts)
            yield f"See it used in {', '.join(links)}."


GENERATORS = {"commands.md": commands, "parameters.md": parameters, "python.md": python}


def rewritten(name: str) -> str:
    """Return the page's text, with its generated part made afresh."""
    before, rest = (PAGES / name).read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    return before + "\n\n".join([START, *filter(None, GENERATORS[name]()), END]) + after


if __name__ == "__main__":
    for page in GENERATORS:
        (PAGES / page).write_text(rewritten(page), encoding="utf-8", newline="\n")
