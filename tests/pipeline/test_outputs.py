"""Whatever the data, the stages write just the files that dvc.yaml and `thetalab run` expect."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from dvc_support import LINE, script
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from support import blobs

from thetalab.config.params_file import set_params
from thetalab.runs.folder import FILES

CASES = {
    "a table of classes": {},
    "a regression with no held-out rows": {
        "data.label_column": "length",
        "data.validation": 0,
        "data.test": 0,
    },
    "an untrained one-vs-all": {"model.kind": "one_vs_all", "train.max_iter": 0},
    "a sparse file of two classes": {"data.source": "data/set.svm"},
    "augmented images": {
        "data.source": "data/set.npz",
        "train.optimizer": "adam",
        "train.shift": 1,
    },
}


@pytest.mark.parametrize("case", CASES)
def test_the_stages_write_their_declared_outputs_and_no_others(project, digits, case):
    X, y, _ = blobs(K=2)
    dump_svmlight_file(sparse.csr_matrix(X), y, "data/set.svm")
    np.savez("data/set.npz", X=digits.image.to_images(digits.X[::25]), y=digits.y[::25])
    set_params(Path("params.yaml"), CASES[case])
    stages = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]
    declared = []
    for name in LINE[:4]:
        script(name)
        declared += stages[name]["outs"] + stages[name].get("metrics", [])
        assert [path for path in declared if not Path(path).exists()] == []

    written = [path.as_posix() for path in Path("results").rglob("[!.]*") if path.is_file()]
    assert [path for path in written if not path.startswith(tuple(declared))] == []
    kept_by_run = ("results/data/", *(f"results/{name}" for name in FILES["run"]))
    assert [path for path in written if not path.startswith(kept_by_run)] == []
