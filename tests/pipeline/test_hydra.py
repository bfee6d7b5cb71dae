"""`dvc exp run -S`, `thetalab run` and a notebook compose the same settings."""

from pathlib import Path

import pytest
from dvc_support import commit, dvc
from hydra import compose, initialize_config_dir
from support import REPO

from thetalab.config.overrides import Composer
from thetalab.config.schema import Config, read_params


@pytest.fixture
def composed_by_dvc(project):
    Path("dvc.yaml").write_text("stages: {nothing: {cmd: exit 0, params: [train]}}")
    Path("conf/clean").mkdir()
    Path("conf/clean/quick.yaml").write_text("rows: 5\nlogin: ${oc.env:LOGIN}")

    def run(*overrides, **env):
        commit(project)
        flags = [word for override in overrides for word in ("-S", override)]
        dvc(project, "exp", "run", *flags, **env)
        return read_params(Path("params.yaml"))

    return run


@pytest.mark.parametrize(
    "overrides",
    [
        ["optimizer=sgd", "model=deep", "experiment=table", "clean=quick", "train.lambda=2"],
        [
            "+model=deep",
            "+clean=quick",
            "data.roles={a:id}",
            "data.roles={b:id}",
            "data.roles.c=id",
        ],
    ],
)
def test_dvc_and_thetalab_run_take_groups_and_mappings_alike(composed_by_dvc, overrides):
    ours = Composer().config(overrides)
    assert ours.model.hidden == (100, 50) and ours.own["clean.rows"] == 5
    assert Config.of(composed_by_dvc(*overrides)) == ours


def test_dvc_fills_in_a_variable_in_our_sections_and_never_in_the_users(composed_by_dvc):
    values = composed_by_dvc("clean=quick", "data.seed=${oc.env:SEED}", SEED="4", LOGIN="hunter2")
    assert (values["data.seed"], values["clean.login"]) == ("4", "${oc.env:LOGIN}")


def test_hydra_composes_conf_from_any_folder():
    with initialize_config_dir(str(REPO / "conf"), version_base=None):
        config = compose("config", ["optimizer=lbfgs", "model=relu", "train.lambda=3"])
    train = config.train
    assert (train.optimizer, train["lambda"], train.max_iter) == ("lbfgs", 3, 50)
    assert config.model.activation == "relu"
