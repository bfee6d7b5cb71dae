from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from support import REPO, fitted, untracked_run

import thetalab as tl
from thetalab.config.overrides import Composer
from thetalab.config.project import create_project
from thetalab.config.schema import defaults, flatten, nest
from thetalab.training.synthetic_digits import drawn_digits

EXPERIMENTS = sorted(path.stem for path in (REPO / "conf" / "experiment").glob("*.yaml"))


def test_the_plain_settings_are_the_defaults():
    plain = flatten(yaml.safe_load((REPO / "conf" / "plain.yaml").read_text()))
    assert plain == {key: defaults()[key] for key in plain}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_is_the_same_whichever_came_before_it(tmp_path, name):
    create_project(tmp_path)
    fresh = Composer().config([f"experiment={name}"]).flat()
    left = {}
    for path in (REPO / "conf" / "experiment").glob("*.yaml"):
        left |= flatten(yaml.safe_load(path.read_text()))
    del left["defaults"]
    Path("params.yaml").write_text(yaml.safe_dump(nest(left)))
    # Two recipes are for the user's own data, whose file and test split they leave alone.
    kept = {key: left[key] for key in ("data.source", "data.test") if name in ("table", "pictures")}
    assert Composer().config([f"experiment={name}"]).flat() == fresh | kept


@pytest.mark.parametrize("zero_last", ["false", "true"])
def test_a_short_digits_best_beats_the_course_and_knows_drawn_digits(digits, zero_last):
    short = ["train.max_iter=12", "train.schedule_length=12", f"data.zero_last={zero_last}"]
    model = fitted("experiment=digits_best", *short, "train.fraction=0.5")
    assert np.mean(model.predict(digits.X) == digits.y) > 0.93
    images, drawn = drawn_digits(200, 20, np.random.default_rng(9))
    assert np.mean(model.predict(digits.image.to_rows(images)) == drawn) > 0.93


@pytest.mark.parametrize("warp", [0, 1])
def test_the_distortions_are_drawn_only_if_there_are_some(warp):
    quick = ["train.optimizer=adam", "train.max_iter=1", "train.fraction=0.1"]
    path = untracked_run(*quick, f"train.warp={warp}")[0].figures / "diagnostics/distortions.png"
    assert np.asarray(Image.open(path)).std() > 50 if warp else not path.exists()


def test_pixels_on_scales_of_their_own_are_not_distorted():
    with pytest.raises(tl.InputError, match="one scale"):
        fitted("experiment=digits_best", "train.handwriting=0", "data.scaling=standard")
