import os
import shutil
import signal
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from support import client, fitted

import thetalab as tl
from thetalab.network.activations import ACTIVATIONS
from thetalab.tasks.metrics import METRICS
from thetalab.training.optimizers import OPTIMIZERS

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "DVC_ROOT"):
    os.environ.pop(name, None)
os.environ |= {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "NO_PROXY": "127.0.0.1,localhost",
    "no_proxy": "127.0.0.1,localhost",
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def forgetting_the_pieces_that_it_registers(monkeypatch):
    for registry in (ACTIVATIONS, METRICS, OPTIMIZERS):
        monkeypatch.setattr(registry, "_of_program", {})


@pytest.fixture(autouse=True)
def forgetting_the_code_of_the_models_that_it_loads(monkeypatch):
    """MLflow puts a model's code on sys.path, which a later sweep's workers would inherit."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A migrated mlflow.db, to copy into a folder: creating one takes seconds.

    It has no experiment of thetalab's yet, so each copy keeps its artifacts beside itself.
    """
    base = tmp_path_factory.getbasetemp()
    path = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "empty.db"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            with chdir(folder := tmp_path_factory.mktemp("empty")):
                client(folder).search_experiments()
            shutil.copy(folder / "mlflow.db", path)
    return path


@pytest.fixture
def with_store(empty_store, tmp_path):
    """Puts the empty store in the test's folder."""
    shutil.copy(empty_store, tmp_path / "mlflow.db")


@pytest.fixture
def without_pictures(monkeypatch):
    """Their files are written, but nothing is drawn in them: that is most of a small run's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *arguments: None)


@pytest.fixture(scope="session")
def digits():
    return tl.load_dataset("digits")


@pytest.fixture(scope="session")
def default_model(tmp_path_factory):
    """The path of a model with the course's settings."""
    folder = tmp_path_factory.mktemp("model")
    with chdir(folder):
        fitted().save("model.npz")
    return folder / "model.npz"


@pytest.fixture(scope="module")
def browser():
    """Chromium, which can reach nothing but 127.0.0.1."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if "CI" not in os.environ and not program:
        pytest.skip("needs chromium")
    offline = [
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *("--disable-quic", "--no-first-run", "--no-proxy-server"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)
