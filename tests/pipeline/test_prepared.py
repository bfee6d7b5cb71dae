"""A stage of the user's own gets the very rows that the model was scored on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from dvc_support import script
from support import FIXTURES, read_json

import thetalab as tl
from thetalab.config.params_file import set_params

MESSY = ["clean.csv", "european-excel.csv", "money.csv", "us-dates.csv", "question-marks.csv"]


@pytest.mark.parametrize("name", [*MESSY, "sorted-id-no-header.csv", "digits"])
def test_predicting_a_prepared_split_gives_its_reported_score(project, name):
    if name != "digits":
        name = shutil.copy(FIXTURES / "messy" / name, "data")
        set_params(Path("params.yaml"), {"data.label_column": -1})
    set_params(Path("params.yaml"), {"data.source": name, "train.refit": False})
    for stage in ("prepare", "train", "evaluate"):
        script(stage)
    data = tl.load_prepared("results")
    model = tl.load_model("results")
    for split, scores in read_json(Path("results/metrics.json")).items():
        rows = getattr(data, split)
        of_truth = model.predict_proba(rows.X)[rows.y[:, None] == model.labels]
        assert -np.log(of_truth).mean() == pytest.approx(scores["log_loss"], rel=1e-5)


def test_missing_data_says_how_to_prepare_it():
    with pytest.raises(tl.InputError, match="dvc repro"):
        tl.load_prepared("results")
