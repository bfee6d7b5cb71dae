"""dvc.yaml lists all that a stage reads, and what it does not list is refused."""

import shutil
from pathlib import Path

import grimp
import pytest
import yaml
from dvc_support import edit, script
from support import REPO

from thetalab.config.params_file import set_params
from thetalab.config.project import VERSION_FILE
from thetalab.runs.provenance import FITTING

STAGES = yaml.safe_load((REPO / "dvc.yaml").read_text())["stages"]


def listed_source(stage):
    deps = (dep for dep in STAGES[stage]["deps"] if dep.startswith("src/"))
    return tuple(dep.removeprefix("src/").removesuffix(".py").replace("/", ".") for dep in deps)


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("thetalab", exclude_type_checking_imports=True, cache_dir=None)
    # Initial weights may be downloaded from MLflow, but that code cannot change a result.
    for module in graph.find_descendants("thetalab.tracking"):
        graph.remove_import(importer="thetalab.runs.addresses", imported=module)
    return graph


@pytest.mark.parametrize(
    ("stage", "module"),
    [
        ("prepare", "data.load"),
        ("prepare", "data.splits"),
        ("gradcheck", "runs.gradcheck"),
        ("train", "runs.refit"),
        ("evaluate", "evaluation.evaluate"),
    ],
)
def test_a_stage_depends_on_all_the_source_that_makes_its_result(imports, stage, module):
    used = imports.find_upstream_modules(f"thetalab.{module}") - {"thetalab"}
    assert [name for name in used if not name.startswith(listed_source(stage))] == []


def test_the_caches_digest_covers_the_same_source_as_the_train_stage():
    # The keys' values are digested themselves, so the code that reads them need not be.
    assert {name.split(".")[1] for name in listed_source("train")} == {*FITTING, "config"}


def test_no_stage_takes_anything_from_tune():
    assert not [dep for stage in STAGES.values() for dep in stage["deps"] if "results/tune" in dep]


@pytest.mark.usefixtures("project")
class TestInAProject:
    def test_each_stage_depends_on_the_pinned_version_and_on_no_source(self):
        for stage in yaml.safe_load(Path("dvc.yaml").read_text())["stages"].values():
            assert [dep for dep in stage["deps"] if "thetalab" in dep] == [VERSION_FILE.as_posix()]

    def test_another_version_than_the_pinned_one_is_refused(self):
        VERSION_FILE.write_text("0.1.0\n")
        assert "thetalab init . --upgrade" in script("prepare", status=2).stderr

    @pytest.mark.parametrize("line", ["elsewhere.csv", "${data.source}"])
    def test_a_data_file_is_refused_until_deps_lists_it(self, line):
        shutil.copy("data/table.csv", "elsewhere.csv")
        set_params(Path("params.yaml"), {"data.source": "elsewhere.csv"})
        assert script("prepare", status=2).stderr.endswith("`prepare`:\n      - elsewhere.csv\n")
        own = "      - pipeline/prepare.py\n"
        edit(Path("dvc.yaml"), own, f"{own}      - {line}\n")
        script("prepare")

    def test_a_folder_that_is_linked_into_data_is_refused(self):
        Path("outside").mkdir()
        shutil.copy("data/table.csv", "outside")
        Path("data/link").symlink_to("../outside")
        set_params(Path("params.yaml"), {"data.source": "data/link/table.csv"})
        assert "      - outside/table.csv" in script("prepare", status=2).stderr

    def test_initial_weights_that_deps_does_not_list_are_refused(self, default_model):
        shutil.copy(default_model, "start.npz")
        set_params(Path("params.yaml"), {"train.initial_weights": "start.npz"})
        assert "`train`:\n      - start.npz" in script("train", status=2).stderr

    @pytest.mark.parametrize("address", ["models:/m@champion", "models:/m/latest", "HEAD~1"])
    def test_initial_weights_at_an_address_that_moves_are_refused(self, address):
        set_params(Path("params.yaml"), {"train.initial_weights": address})
        assert "comes to mean another model" in script("train", status=2).stderr

    def test_a_file_that_only_an_axis_names_is_refused(self):
        shutil.copy("data/table.csv", "other.csv")
        set_params(Path("params.yaml"), {"sweep.axes": ["data.source=data/table.csv,other.csv"]})
        assert "`tune`:\n      - other.csv" in script("tune", status=2).stderr

    @pytest.mark.parametrize(
        ("value", "remedy"),
        [("${oc.env:SEED,1}", "dvc exp run -S data.seed="), ("${mine.seed}", "- mine.seed")],
    )
    def test_a_value_that_dvc_cannot_watch_is_refused(self, value, remedy):
        set_params(Path("params.yaml"), {"data.seed": value, "mine.seed": 1})
        assert remedy in script("prepare", status=2).stderr

    def test_a_metrics_file_that_track_does_not_wait_for_is_refused(self):
        Path("mine.json").write_text("{}")
        edit(Path("dvc.yaml"), "\nmetrics:\n", "\nmetrics:\n  - mine.json\n")
        assert "`track`:\n      - mine.json" in script("track", status=2).stderr

    def test_a_script_refuses_arguments_and_says_what_to_use(self):
        assert "dvc exp run -S KEY=VALUE" in script("train", "train.lambda=3", status=2).stderr
