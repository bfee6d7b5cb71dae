"""The manual is current, its examples run, and its site works with no network."""

import doctest
import inspect
import re
import shutil
import sys
import threading
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import write_reference as reference
from dvc_support import LINE, script
from playwright.sync_api import expect
from support import REPO, call, restoring_the_log

import thetalab as tl
from thetalab.cli.main import COMMANDS
from thetalab.config.project import create_project
from thetalab.config.schema import SECTIONS

BLOCK = re.compile(r"(?ms)^```(sh|python) test\n(.*?)^```")
PAGES = sorted([*REPO.glob("*.md"), *REPO.glob("docs/**/*.md")])
PAGES_WITH_BLOCKS = [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))]
PUBLIC = {value: name for name, value in reference.public_objects()}
WITH_EXAMPLES = {name: value for value, name in PUBLIC.items() if ">>>" in (value.__doc__ or "")}


@pytest.mark.parametrize("page", reference.GENERATORS)
def test_a_generated_page_is_current(page):
    written = (reference.PAGES / page).read_text("utf-8")
    assert written == reference.rewritten(page), "Run python tools/write_reference.py"


@pytest.mark.parametrize("section", SECTIONS)
def test_every_key_is_explained(section):
    groups = reference.key_groups(section)
    assert [key for _, meanings in groups for key in meanings if not meanings[key]] == []


def test_every_argument_of_every_command_is_explained():
    actions = ((name, a) for name in COMMANDS for a in reference.command_parser(name)._actions)
    assert [(name, action.dest) for name, action in actions if not action.help] == []


def test_every_public_name_has_an_example():
    assert [name for name in tl.__all__ if name not in WITH_EXAMPLES] == []


@pytest.mark.parametrize("name", tl.__all__)
def test_every_argument_of_a_public_function_is_explained(name):
    value = getattr(tl, name)
    arguments = inspect.signature(value).parameters if inspect.isfunction(value) else ()
    assert [each for each in arguments if not re.search(rf"\b{each}[:,]", value.__doc__)] == []


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory, empty_store):
    """A new project, in which the stages up to `evaluate` have run."""
    create_project(folder := tmp_path_factory.mktemp("finished"))
    shutil.copy(empty_store, folder / "mlflow.db")
    with chdir(folder):
        for stage in LINE[:4]:
            script(stage)
    return folder


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_in_a_public_docstring_give_what_they_show(name, request, monkeypatch):
    if reference.stage_scripts(name):
        shutil.copytree(request.getfixturevalue("finished_project"), ".", dirs_exist_ok=True)
        monkeypatch.setattr(sys, "argv", ["example.py"])
    docstring = WITH_EXAMPLES[name].__doc__
    examples = doctest.DocTestParser().get_doctest(docstring, {"np": np, "tl": tl}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with restoring_the_log():
        assert runner.run(examples).failed == 0


def test_the_contents_page_lists_every_page():
    contents = (REPO / "docs/index.md").read_text("utf-8")
    names = [page.relative_to(REPO / "docs").as_posix() for page in REPO.glob("docs/**/*.md")]
    assert [name for name in names if f"]({name})" not in contents] == ["index.md"]


@pytest.mark.long
@pytest.mark.parametrize("page", PAGES_WITH_BLOCKS, ids=lambda page: page.stem)
def test_the_marked_blocks_of_a_page_run(page):
    """The blocks marked `sh test` and `python test` run in order, starting in an empty folder."""
    folder = Path.cwd()
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            call(sys.executable, "-c", code, cwd=folder)
        else:  # a `cd` holds for the later blocks too, as it does for the reader
            done = call("bash", "-ec", f"{code}\necho\npwd", cwd=folder)
            folder = Path(done.stdout.splitlines()[-1])


@pytest.fixture
def small_manual():
    """The site's settings round a manual of two pages. Call it with the second page's text."""
    Path("tools").mkdir()
    Path("docs/how-to").mkdir(parents=True)
    for name in ("mkdocs.yml", "tools/site_hooks.py", "docs/site.css"):
        shutil.copy(REPO / name, name)
    for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/index.md"):
        Path(name).write_text("# Start\n")

    def build(text, status=0):
        Path("docs/how-to/new.md").write_text(f"# A new page\n\n{text}\n")
        return call(sys.executable, "-m", "mkdocs", "build", status=status).stderr

    return build


def test_a_broken_link_or_anchor_fails_the_build(small_manual):
    said = small_manual("[a](gone.md) [b](../index.md#gone) [c](../../gone.py)", status=1)
    assert re.findall(r"contains a link '(.*?)'", said) == [
        "gone.md",
        "../../gone.py",
        "../index.md#gone",
    ]


@pytest.mark.long
def test_the_site_finds_a_new_page_and_typesets_it_with_no_network(small_manual, browser):
    small_manual("Backpropagation.\n\n$$\nJ = \\frac{1}{m}\n$$\n\n[Settings](../../mkdocs.yml)")
    handler = partial(SimpleHTTPRequestHandler, directory="site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        requests = []
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        expect(page.get_by_role("link", name="A new page").first).to_be_visible()
        page.get_by_placeholder("Search").press_sequentially("backprop", delay=50)
        page.locator(".md-search-result__link").first.click()
        expect(page.get_by_role("math").locator("path").first).to_be_visible()
        server.shutdown()
    assert [request for request in requests if not request.startswith(url)] == []
