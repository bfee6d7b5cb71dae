"""No order of partial commands can put together results that do not belong together."""

import shutil
from pathlib import Path

import pytest
from dvc_support import LINE, script
from support import read_json, runs, write_table

import thetalab as tl
from thetalab.config.params_file import set_params

pytestmark = pytest.mark.usefixtures("project")


def run(*stages):
    for stage in stages:
        script(stage)


def change(values):
    set_params(Path("params.yaml"), values)


@pytest.mark.parametrize(
    ("values", "rerun", "refusing", "cause"),
    [
        ({"data.seed": 1}, [], "train", "the prepared data was made with data.seed=0"),
        ({"data.seed": 1}, ["prepare"], "evaluate", "the model was made with data.seed=0"),
        ({"data.seed": 1}, [], "track", "data.seed=0, but that key is now 1"),
        ({"data.scaling": "none"}, [], "evaluate", "data.scaling=auto"),
        ({"train.lambda": 3}, [], "track", "train.lambda=1, but that key is now 3"),
        ({"train.lambda": 3}, ["train"], "track", "the scores of an earlier model"),
        ({"model.hidden": 3}, ["train", "evaluate"], "track", "the gradient check was made with"),
    ],
)
def test_a_stage_refuses_a_stale_input(values, rerun, refusing, cause):
    run(*LINE[:4])
    change(values)
    run(*rerun)
    assert cause in script(refusing, status=2).stderr
    assert not runs(".")


def test_a_model_is_not_scored_on_data_that_was_prepared_after_it():
    run("prepare", "train")
    write_table(Path("data/table.csv"), m=120)
    run("prepare")
    assert "made from other data" in script("evaluate", status=2).stderr


def test_a_model_that_was_copied_in_is_not_scored(default_model):
    run("prepare", "train")
    shutil.copy(default_model, "results/model.npz")
    assert "is not the model that the train stage wrote" in script("evaluate", status=2).stderr


def test_a_new_lambda_needs_no_new_data_and_no_new_gradient_check():
    run(*LINE[:4])
    change({"train.lambda": 3})
    run("train", "evaluate", "track")
    (logged,) = runs(".")
    assert logged.data.params["train.lambda"] == "3.0"
    scores = read_json(Path("results/metrics.json"))
    assert logged.data.metrics["test_cost"] == scores["test"]["cost"]


@pytest.mark.parametrize("edited", ["params.yaml", "data/table.csv"])
def test_an_edit_while_a_stage_runs_is_refused(edited, monkeypatch):
    prepare = tl.prepare

    def prepare_and_edit(config):
        data = prepare(config)
        change({"data.seed": 1}) if edited == "params.yaml" else write_table(Path(edited), m=90)
        return data

    monkeypatch.setitem(vars(tl), "prepare", prepare_and_edit)
    assert "changed while the stage ran" in script("prepare", status=2).stderr
