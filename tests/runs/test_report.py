"""What a report says. test_browser.py has how it looks."""

from pathlib import Path

import pytest
from support import in_process, untracked_run

pytestmark = pytest.mark.usefixtures("without_pictures")


def run(name, *overrides):
    rows = [f"{i * 7 % 11},{i % 13},{i % 2},{i % 3 // 2 + 2 * (i == 0)}\n" for i in range(90)]
    Path("table.csv").write_text("size,ward,odd,label\n" + "".join(rows))
    untracked_run(
        "data.source=table.csv", "model.hidden=2", "train.max_iter=2", *overrides, out=name
    )
    return name


def report(*names):
    in_process("report", *names)
    return Path("report.html").read_text("utf-8")


def test_runs_are_ranked_only_on_the_same_examples_and_label():
    usual = run("usual")
    for name, override, is_ranked in [
        ("label", "data.roles={odd:label}", False),
        ("grouped", "data.roles={ward:group}", False),
        ("same test split", "data.validation=0", True),
    ]:
        assert ("not ranked" not in report(usual, run(name, override))) == is_ranked, name


def test_it_passes_on_the_warnings_about_the_model_and_the_data():
    page = report(run("idle", "train.lambda=1e4"))
    assert "no better than the baseline" in page and "Warning: too few examples to test" in page
