"""Names that Hydra's own grammar has no room for."""

import shlex

import pytest

import thetalab as tl
from thetalab.config.grammar import for_dvc, spell
from thetalab.config.overrides import Composer


def value_after(override):
    key = ".".join(override.lstrip("+").partition("=")[0].split(".")[:2])
    return Composer().config([override]).flat()[key]


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("data.roles.Pclass=category", {"Pclass": "category"}),
        ("+data.roles.Size (cm), net=number", {"Size (cm), net": "number"}),
        ("data.roles.'a=b'=id", {"a=b": "id"}),
        ("data.roles={'a, b':id,été:id,No:date}", {"a, b": "id", "été": "id", "No": "date"}),
        ("train.class_weight={'a b':2.5}", {"a b": 2.5}),
        ("train.class_weight.1.5=2", {"1.5": 2}),
        ("data.ignore_columns=[Size (cm),été,3]", ["Size (cm)", "été", "3"]),
        ("data.ignore_columns=['a, b','x [1]']", ["a, b", "x [1]"]),
        ("data.ignore_columns=Size (cm)", ["Size (cm)"]),
        ("data.date_format=%b %d, %Y", "%b %d, %Y"),
        ("data.test=my test (1).csv", "my test (1).csv"),
        ("data.sheet=Données 2", "Données 2"),
    ],
)
def test_an_odd_name_is_taken_as_typed_and_can_be_spelt_again(override, value):
    assert value_after(override) == value
    key = ".".join(override.lstrip("+").partition("=")[0].split(".")[:2])
    assert value_after(f"{key}={spell(value)}") == value


@pytest.mark.parametrize(
    "override",
    ["data.roles={a [1]:id}", "data.ignore_columns=[b [1]]", "data.ignore_columns=a,b"],
)
def test_the_quoting_that_a_refusal_shows_works(override):
    with pytest.raises(tl.InputError) as refusal:
        value_after(override)
    (shown,) = shlex.split(str(refusal.value).rpartition(": ")[2])
    assert "Size (cm)" in str(value_after(shown))


def test_dvc_is_given_only_what_hydra_itself_reads():
    assert for_dvc("data.source=my data (1).csv") == "data.source='my data (1).csv'"
    assert for_dvc("train.class_weight.a=2") == "train.class_weight.a=2"
    assert for_dvc("data.roles.Size (cm)=id") is None
