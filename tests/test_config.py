import inspect
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, REPO

import thetalab as tl
from thetalab.config.grammar import parse, spell
from thetalab.config.overrides import Composer
from thetalab.config.params_file import default_params, set_params
from thetalab.config.project import create_project
from thetalab.config.schema import KEYS, SECTIONS, Config, defaults, read_params
from thetalab.sweep.space import Space
from thetalab.training.options import TrainOptions


def config(*overrides):
    return Composer().config(overrides)


def test_params_yaml_has_every_key_and_the_library_has_its_defaults():
    assert Config.of(read_params(REPO / "params.yaml")) == Config.of({})
    assert sorted(read_params(REPO / "params.yaml")) == sorted(defaults()) == sorted(KEYS)
    assert (REPO / "params.yaml").read_text("utf-8") == default_params()
    library = asdict(TrainOptions())
    assert library == {name: getattr(config().train, name) for name in library}
    for name, argument in inspect.signature(tl.NeuralNetClassifier).parameters.items():
        if name in library and name not in ("optimizer", "dtype"):
            assert argument.default == library[name]


@pytest.mark.parametrize("group", ["data", "model", "optimizer", "sweep"])
def test_every_file_of_a_group_composes_and_has_the_same_keys(group):
    paths = list((REPO / "conf" / group).glob("*.yaml"))
    assert len({config(f"{group}={path.stem}").yaml(*SECTIONS) for path in paths}) == len(paths)
    assert len({tuple(read_params(path)) for path in paths}) == 1


def test_1e_4_is_a_number_at_every_entry_point(tmp_path):
    create_project(tmp_path)
    Path("params.yaml").write_text("train:\n  lambda: 1e-4\n")
    assert config().train.l2 == 1e-4
    assert Config.of(read_params(Path("params.yaml"))).train.l2 == 1e-4
    assert config("train.lambda=2e-4").train.l2 == config("train.lambda='2e-4'").train.l2 == 2e-4


def test_the_first_formats_params_yaml_still_opens():
    assert Config.of(read_params(FIXTURES / "format-1/params.yaml")).model.hidden == (25,)


def test_a_project_is_found_from_a_folder_inside_it(tmp_path, monkeypatch):
    create_project(tmp_path)
    Path("params.yaml").write_text("model: {hidden: [7, 5]}\n")
    monkeypatch.chdir("conf")
    assert config("data=mnist").model.hidden == (7, 5)


@pytest.fixture
def edited_clone(tmp_path, monkeypatch):
    """A clone that serves as the template, after its user has worked in it."""
    clone = tmp_path / "clone"
    create_project(clone)
    set_params(clone / "params.yaml", {"train.lambda": 3, "mine.password": "hunter2"})
    with (clone / ".dvc/config").open("a") as file:
        file.write("    remote = shared\n")
    for module in ("project", "overrides"):
        monkeypatch.setattr(f"thetalab.config.{module}.TEMPLATE", clone)


@pytest.mark.parametrize("name", ["params.yaml", ".dvc/config"])
def test_a_new_project_takes_no_setting_from_the_clone(edited_clone, name):
    create_project(Path("new"))
    assert Path("new", name).read_text("utf-8") == (REPO / name).read_text("utf-8")


def test_a_run_outside_any_project_takes_no_setting_from_the_clone(edited_clone):
    assert config() == Config.of({})


@pytest.mark.parametrize("name", ["my data (1).csv", "données/été.csv", "a=b [x].mat", "2024"])
def test_odd_file_names_need_no_quotes(name):
    assert config(f"data.source={name}").data.source == name


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=12))
def test_spelt_text_parses_back(text):
    assert parse(f"key={spell(text)}").value == text


def test_class_weights_are_set_whole_or_one_by_one():
    assert config("train.class_weight={0:2}", "+train.class_weight.a=3").train.class_weight == {
        "0": 2,
        "a": 3,
    }


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.lambda=-1", "train.lambda must be greater than or equal to 0, not -1"),
        ("train.lambda=abc", "train.lambda must be a valid number"),
        ("train.lambda=nan", "train.lambda must be a finite number"),
        ("train.lambda=true", "train.lambda must be a number"),
        ("train.lambda=1,2", "thetalab sweep"),
        ("train.lamda=1", "Did you mean train.lambda"),
        ("lambda=1", "Did you mean train.lambda"),
        ("model.hidden=0", "model.hidden must be greater than or equal to 1"),
        ("model.hidden=[5,2.5]", "model.hidden"),
        ("model.hidden=[]", "one_vs_all"),
        ("optimizer=newton", "adam, cg, lbfgs, sgd"),
        ("data.test=0.9", "nothing to train on"),
        ("data=mine.csv", "data.source=PATH"),
        ("experiment=ex5", "ex3, ex4"),
        ("hidden", "KEY=VALUE"),
        ("train.seed=${nowhere}", "nowhere"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(tl.InputError, match=message):
        config(override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: [", "params.yaml: it is not valid YAML"),
        ("train: {lamda: 1}", "train.lamda is not a parameter"),
        ("format_version: 99", "format version 99"),
    ],
)
def test_a_bad_params_yaml_is_named(tmp_path, text, message):
    create_project(tmp_path)
    Path("params.yaml").write_text(text)
    with pytest.raises(tl.InputError, match=message):
        config()


@pytest.mark.parametrize("name", ["NO", "No", "Off", "Yes", "on", "false"])
def test_a_name_that_yaml_could_take_for_a_flag_stays_a_name(tmp_path, name):
    create_project(tmp_path)
    keys = f"label_column: {name}, weight_column: {name}, sheet: {name}, ignore_columns: [{name}]"
    Path("params.yaml").write_text(f"data: {{{keys}}}")
    data = config().data
    assert {data.label_column, data.weight_column, data.sheet, *data.ignore_columns} == {name}
    assert config(f"data.label_column={name}").data.label_column == name


def test_users_may_have_keys_of_their_own_but_no_typos(tmp_path):
    create_project(tmp_path)
    Path("params.yaml").write_text("features: {clip: 3}")
    assert config("+my.key=1", "features.clip=4").own == {"features.clip": 4, "my.key": 1}
    for typo in ("trian.lambda=1", "+modle.hidden=2", "+train.lamda=1", "my.key=1"):
        with pytest.raises(tl.InputError, match="is not a parameter"):
            config(typo)


def test_two_overrides_of_one_mapping_merge_in_a_run_and_in_a_sweep():
    overrides = ["data.roles={a:id}", "data.roles={b:date}"]
    (point,) = Space(overrides, named=False).points()
    assert config(*overrides).data.roles == point.config.data.roles == {"a": "id", "b": "date"}


@pytest.mark.parametrize(
    "override",
    [
        "+db.password=hunter2",
        "+service.apiKey=hunter2",
        "+HF_TOKEN=hunter2",
        "+db={user:ann,pwd:hunter2}",
        "+db.url='postgresql://ann:hunter2@127.0.0.1/db'",
        "+db.url='http://127.0.0.1/?access_token=hunter2&x=1'",
    ],
)
def test_a_secret_in_the_users_own_keys_is_hidden(override):
    text = config(override).yaml()
    assert "hunter2" not in text and "***" in text


def test_a_key_that_only_resembles_a_secret_is_kept():
    own = config("+text.tokenizer=words", "+text.max_tokens=9", "+clean.passes=2").own
    assert list(own.values()) == ["words", 9, 2]


def test_paths_keep_their_backslashes_and_dollars_are_explained():
    assert config(r"data.source=\\server\share\wine.csv").data.source == r"\\server\share\wine.csv"
    with pytest.raises(tl.InputError, match="another key's value"):
        config("data.source=${x}.csv")
