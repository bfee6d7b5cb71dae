"""What a report says. test_browser.py has how it looks."""

import html
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw
from scipy.stats import ttest_rel
from support import REPO, in_process, read_csv, untracked_run, write_table

from thetalab.report.comparison import Comparison
from thetalab.report.sections import report_of, section
from thetalab.runs.folder import RunFolder
from thetalab.runs.stored import Stored

pytestmark = pytest.mark.usefixtures("without_pictures")


def run(name, *overrides):
    if not Path("table.csv").exists():
        rows = [f"{i * 7 % 11},{i % 13},{i % 2},{i % 3 // 2 + 2 * (i == 0)}\n" for i in range(90)]
        Path("table.csv").write_text("size,ward,odd,label\n" + "".join(rows))
    small = "data.source=table.csv", "model.hidden=2", "train.max_iter=2"
    return untracked_run(*small, *overrides, out=name)[0]


def compare(*folders):
    return Comparison([section(Stored(RunFolder(f.path), str(f.path))) for f in folders])


def kinds(comparison):
    return [finding.kind for finding in comparison.verdict()]


def test_runs_are_ranked_only_on_the_same_rows_and_label():
    usual = run("usual")
    for name, override, is_ranked in [
        ("label", "data.roles={odd:label}", False),
        ("grouped", "data.roles={ward:group}", False),
        ("same test split", "data.validation=0", True),
    ]:
        assert ("best" in kinds(compare(usual, run(name, override)))) == is_ranked, name


def test_a_runs_lead_has_the_interval_of_a_paired_t_test():
    write_table(Path("table.csv"), m=600)
    folders = run("idle", "train.lambda=1e5"), run("good", "train.max_iter=30")
    right = [
        [
            row["label"] == row["answer"]
            for row in read_csv(folder / "predictions.csv")
            if row["split"] == "validation"
        ]
        for folder in folders
    ]
    low, high = ttest_rel(*np.array(right[::-1], float)).confidence_interval()
    *_, lead = compare(*folders).verdict()
    assert lead.kind == "ahead"
    assert f"points ({100 * low:.2f} to {100 * high:.2f})" in lead.message


def test_a_run_with_extra_training_rows_is_paired_with_one_without_and_named_so():
    Path("drawings/7").mkdir(parents=True)
    drawing = Image.new("L", (40, 40), "white")
    ImageDraw.Draw(drawing).line([(10, 8), (30, 8), (18, 34)], width=3, fill="black")
    drawing.save("drawings/7/mine.png")
    plain = run("plain", "data.source=digits")
    comparison = compare(plain, run("more", "data.source=digits", "data.extra=drawings"))
    assert kinds(comparison)[-1] in ("too_close", "ahead")
    assert sorted("extra=drawings" in each.name for each in comparison.runs) == [False, True]


def test_runs_of_an_earlier_release_are_ranked_without_intervals():
    old = run("old")
    (old / "terms.npz").unlink()
    assert kinds(compare(old, run("new", "train.lambda=2"))) == ["best", "score", "unpaired"]


def test_its_command_repeats_the_run_after_params_yaml_has_changed():
    folder = run("first")
    command = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", report_of(folder))[1]))
    Path("conf").symlink_to(REPO / "conf")
    Path("dvc.yaml").write_text((REPO / "dvc.yaml").read_text())
    Path("params.yaml").write_text("train: {lambda: 7}")
    assert "lambda: 7" in in_process("run", "--cfg", "job").stdout
    repeated = yaml.safe_load(in_process(*command[1:], "--cfg", "job").stdout)
    assert repeated["train"] == yaml.safe_load(folder.config.read_text())["train"]


def test_without_a_verdict_as_in_a_trial_it_leads_with_a_held_out_score():
    folder = run("trial", "data.test=0")
    (folder / "verdict.txt").unlink()
    scores = yaml.safe_load(folder.metrics.read_text())
    folder.metrics.write_text(json.dumps(dict(reversed(scores.items()))))  # as MLflow lists them
    assert "<strong>The validation" in report_of(folder)


def test_it_says_that_only_the_training_cost_has_the_penalty():
    assert "Only the training cost includes the penalty" in report_of(run("usual"))


def test_it_passes_on_the_warnings_about_the_model_and_the_data():
    page = report_of(run("idle", "train.lambda=1e4"))
    assert "no better than the baseline" in page and "too few examples to test" in page
