from pathlib import Path

import pytest
from support import write_table

from thetalab.config.params_file import set_params
from thetalab.config.project import create_project


@pytest.fixture
def project(tmp_path, with_store, without_pictures):
    """A new project in the working folder, which trains briefly on data/table.csv."""
    create_project(tmp_path)
    write_table(Path("data/table.csv"))
    set_params(Path("params.yaml"), {"data.source": "data/table.csv", "train.max_iter": 2})
    return tmp_path
