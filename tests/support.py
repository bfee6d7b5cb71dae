"""What many tests need: the real commands, the real store, and the files kept outside git."""

import csv
import io
import json
import logging
import os
import socket
import subprocess
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest

REPO = Path(__file__).resolve().parents[1]
FIXTURES = REPO / "tests" / "fixtures"


def shared(name):
    path = REPO.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is other people's data, and is not on this machine")
    return path


def call(*command, cwd=None, status=0, **env):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def thetalab(*arguments, **options):
    return call("thetalab", *arguments, **options)


@contextmanager
def restoring_the_log():
    """A command takes over the log, which later tests read through caplog."""
    logger = logging.getLogger("thetalab")
    with patch.multiple(logger, handlers=[], propagate=True, level=logger.level):
        yield
    logger.setLevel(logger.level)  # which clears what it remembers of the command's level


def in_process(*arguments, cwd=".", status=0, **env):
    """Like `thetalab`, without the seconds of start-up. Not for tests of signals or imports."""
    from thetalab.cli.main import main

    command = ["thetalab", *map(str, arguments)]
    code = 0
    with (
        chdir(cwd),
        patch.dict(os.environ, env),
        restoring_the_log(),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        try:
            main(command[1:])
        except SystemExit as ending:
            code = ending.code or 0
    assert code == status, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(command, code, out.getvalue(), err.getvalue())


@contextmanager
def running(*command, cwd=None, **env):
    """A process in the background, whose whole family is gone when the block ends."""
    process = psutil.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        process.stdout.close()


def command_of(process):
    """Its words, or none if it has ended since it was listed."""
    with suppress(psutil.NoSuchProcess):  # a zombie's error is one of these
        return process.cmdline()
    return []


def working_in(folder):
    """The living processes, besides this one, whose working folder that is."""
    found = psutil.process_iter(["cwd"])
    return [p for p in found if p.info["cwd"] == str(folder.resolve()) and p.pid != os.getpid()]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def store_uri(folder):
    from sqlalchemy import URL

    path = Path(folder, "mlflow.db").resolve()
    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def client(where):
    """For a folder's store or a server's address.

    MLflow keeps a store open for each address. So a test that replaces or deletes mlflow.db must
    not have opened it in this process before, whether here or through `in_process`.
    """
    from mlflow import MlflowClient

    uri = where if "://" in str(where) else store_uri(where)
    return MlflowClient(uri, uri)


def runs(where):
    """The runs in a folder's store or on a server, the newest first."""
    store = client(where)
    return store.search_runs([e.experiment_id for e in store.search_experiments()])


def read_json(path):
    return json.loads(path.read_text())


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def blobs(m=90, n=4, K=3, seed=0):
    """Overlapping classes: X, the class numbers, and Y."""
    rng = np.random.default_rng(seed)
    y = np.arange(m) % K
    return rng.normal(size=(m, n)) + 1.5 * rng.normal(size=(K, n))[y], y, np.eye(K)[y]


AWKWARD = ("=1+1", "$5-$\\10", "[bold]naïve, ok")


def write_table(path, m=150, names=AWKWARD):
    """A table that is not images, with features on different scales and awkward class names."""
    X, y, _ = blobs(m, 3)
    X = (X * [1, 100, 0.01] + [5, 1000, 0]).round(6)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["length", "mass $", "hue", "fixed", "species"])
        writer.writerows([*row, 7.5, names[k]] for row, k in zip(X, y, strict=True))
    return np.column_stack([X, np.full(m, 7.5)]), np.array(names)[y]


def untracked_run(*overrides, out="out"):
    """Every stage but track, in this process. The folder, and its scores."""
    from thetalab.runs.folder import RunFolder
    from thetalab.runs.prepared import load_prepared
    from thetalab.stages.run import run_stages

    config, data = prepared(*overrides)
    folder = RunFolder(Path(out).resolve())
    folder.data = data
    run_stages(config, load_prepared(data), folder)
    return folder, read_json(folder.metrics)


def prepared(*overrides):
    """The config, and the folder of its data."""
    from thetalab.config.overrides import Composer
    from thetalab.runs.prepared import cached_data

    Path("outputs").mkdir(exist_ok=True)
    return (config := Composer().config(overrides)), cached_data(config)


def fitted(*overrides):
    """The model that a run scores, with no pictures."""
    from thetalab.runs.fitting import fit_rows, rows_for
    from thetalab.runs.prepared import load_prepared

    config, folder = prepared(*overrides)
    return fit_rows(config, data := load_prepared(folder), rows_for(config, data)).model


def evaluated(*overrides):
    """A run's evaluation, with its saved model as `.fitted.model`. No results are written."""
    from thetalab.evaluation.evaluate import evaluate
    from thetalab.runs.prepared import load_prepared
    from thetalab.runs.training import fit

    config, folder = prepared(*overrides)
    data = load_prepared(folder)
    return evaluate(config, data, fit(config, data))


def kinds(findings):
    return [finding.kind for finding in findings]
