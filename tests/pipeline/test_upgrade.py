"""`thetalab init`: inside a repository, and on a project from an earlier release."""

from pathlib import Path

import pytest
import yaml
from dvc_support import commit, dvc, edit
from support import call, in_process

from thetalab.config.project import PIPELINE_FILES, create_project, template

EARLIER = """\
vars:
  - rows: 100
stages:
  clean:  # mine
    cmd: python clean.py ${rows}
    outs: [clean/table.csv]
  inputs:
    cmd: python pipeline/inputs.py
    always_changed: true
    deps: [data, clean/table.csv]
    outs: [results/inputs/data.json]
  train:
    cmd: python pipeline/train.py
    deps: [results/inputs/weights.json, results/tune/winner.json, pipeline/train.py, notes.txt]
  track:
    cmd: python pipeline/track.py
    always_changed: true
    deps: [results/tune]
metrics: [results/metrics.json, results/tune/metrics.json]
plots: [results/tune/figures, mine.png]
"""


@pytest.fixture
def earlier(tmp_path):
    create_project(tmp_path)
    Path("dvc.yaml").write_text(EARLIER)
    Path("params.yaml").write_text("# mine\nmodel: {hidden: 7}\ntrain: {seed: 3}\ndata: {seed: 2}")
    for name in ("inputs", "train", "plugins", "mine"):
        Path(f"pipeline/{name}.py").write_text("# earlier")
    commit(tmp_path)


def upgraded():
    in_process("init", ".", "--upgrade")
    return yaml.safe_load(Path("dvc.yaml").read_text())


@pytest.mark.usefixtures("earlier")
class TestUpgrade:
    def test_it_gives_todays_stages_with_the_users_additions(self):
        wanted = yaml.safe_load(template(PIPELINE_FILES)[Path("dvc.yaml")])
        wanted["vars"] = [{"rows": 100}]
        wanted["plots"].append("mine.png")
        stages = wanted["stages"]
        stages["clean"] = yaml.safe_load(EARLIER)["stages"]["clean"]
        stages["train"]["deps"].append("notes.txt")
        for name in ("prepare", "tune"):
            stages[name]["deps"].append("clean/table.csv")
        assert upgraded() == wanted

    def test_it_replaces_our_scripts_and_keeps_the_users(self):
        upgraded()
        kept = {p.stem for p in Path("pipeline").glob("*.py") if p.read_text() == "# earlier"}
        assert kept == {"mine", "plugins"}

    def test_it_only_adds_the_sections_that_params_yaml_lacks(self):
        before = Path("params.yaml").read_text()
        upgraded()
        assert Path("params.yaml").read_text().startswith(f"{before}\nsweep:")

    def test_a_second_upgrade_changes_nothing(self):
        upgraded()
        assert "up to date" in in_process("init", ".", "--upgrade").stdout

    def test_an_uncommitted_change_stops_it_before_anything_is_replaced(self):
        edit(Path("pipeline/train.py"), "earlier", "my new idea")
        assert "train.py has changes" in in_process("init", ".", "--upgrade", status=2).stderr
        assert call("git", "status", "--porcelain").stdout == " M pipeline/train.py\n"


def test_inside_a_repository_init_makes_a_subproject(tmp_path):
    call("git", "init")
    in_process("init", "inner")
    assert not Path("inner/.git").exists()
    assert "prepare" in dvc(tmp_path / "inner", "stage", "list").stdout
