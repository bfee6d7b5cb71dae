"""MkDocs hooks that build the manual's site from pages that are written as plain Markdown.

Links are resolved from the repository's root, as GitHub resolves them, so a page may link to a file
outside docs/. The navigation is made from the folders, and LaTeX is typeset as SVG, which needs
neither a script nor a font.
"""

import html
import os
import re
from pathlib import Path
from typing import Any

import ziamath
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
FOLDERS = {"how-to": "How-to guides", "reference": "Reference", "explanation": "Explanation"}
PROJECT = {"Overview": "README.md", "Contributing": "CONTRIBUTING.md", "Changelog": "CHANGELOG.md"}
FORMULA = re.compile(r'(?s)<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>')
FORMULA_SIZE = 18  # pixels, which suits the theme's text of 16

ziamath.config.svg2 = False  # or formulas on one page would have elements with the same id
ziamath.config.precision = 2


def linked_from(page: Path) -> list[Path]:
    """Return the files in the repository that the page links to, in order."""
    targets = re.findall(r"\]\(([^)#:\s]+)[)#]", page.read_text(encoding="utf-8"))
    paths = (Path(os.path.normpath(page.parent / target)) for target in targets)
    return [path for path in paths if path.is_file() and path.is_relative_to(ROOT)]


def on_config(config: MkDocsConfig) -> None:
    """Make the navigation. Pages are in the order of index.md's links, and any others follow."""
    ordered = dict.fromkeys([DOCS / "index.md", *linked_from(DOCS / "index.md")])
    ordered |= dict.fromkeys(sorted(DOCS.rglob("*.md")))

    def pages_in(folder: Path) -> list[str]:
        return [page.relative_to(ROOT).as_posix() for page in ordered if page.parent == folder]

    config.nav = [
        *pages_in(DOCS),
        *({title: pages_in(DOCS / folder)} for folder, title in FOLDERS.items()),
        {"The project": [{title: name} for title, name in PROJECT.items()]},
    ]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Name each file by its path in the repository, and add those that pages link to."""
    own = {Path(file.abs_src_path) for file in files if file.src_dir == config.docs_dir}
    own |= {ROOT / name for name in PROJECT.values()}
    linked = {path for page in own if page.suffix == ".md" for path in linked_from(page)}
    kept = [file for file in files if file.src_dir != config.docs_dir]  # the theme's
    for path in sorted(own | linked):
        file = File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, False)
        if path.is_relative_to(DOCS):
            file.dest_uri = file.dest_uri.removeprefix("docs/")
        else:
            file.dest_uri = f"repository/{file.dest_uri}"
        kept.append(file)
    return Files(kept)


def on_page_content(content: str, **_: Any) -> str:
    """Replace the LaTeX that the arithmatex extension has marked with SVG drawings."""

    def typeset(formula: re.Match[str]) -> str:
        tag, latex = formula.groups()
        latex = " ".join(html.unescape(latex).split())
        # A matrix must be in braces, or the converter cannot put a superscript on it.
        grouped = re.sub(r"\\begin\{(\w?matrix)\}.*?\\end\{\1\}", r"{\g<0>}", latex)
        drawing = ziamath.Latex(grouped, FORMULA_SIZE, inline=tag == "span")
        baseline = f"vertical-align: {drawing.getyofst() - 1:.2f}px"  # the margin is 1 pixel
        attributes = f'role="math" aria-label="{html.escape(latex)}" style="{baseline}"'
        svg = drawing.svg().replace("<svg", f"<svg {attributes}", 1)
        return f'<{tag} class="arithmatex">{svg.replace("black", "currentColor")}</{tag}>'

    return FORMULA.sub(typeset, content)


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Drop the word `test` from code fences. It is for the tests, and would break the fence."""
    return re.sub(r"(?m)^( *```\w+) test$", r"\1", markdown)
