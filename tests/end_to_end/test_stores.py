"""Stores of other versions, other databases, and servers that are slow or busy."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import alembic.command
import mlflow
import pytest
import sqlalchemy
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as FirstTables
from support import client, free_port, running, runs, wait_until

import thetalab as tl
from thetalab.base.processes import owner
from thetalab.config.project import create_project
from thetalab.tracking.address import file_uri, sqlite_uri
from thetalab.tracking.outbox import Outbox, opened
from thetalab.tracking.record import OWNER_TAG, Record
from thetalab.tracking.server import answers

EARLIER_REVISION = "400f98739977"  # of MLflow 3.0


def send(name="run", files=None, **fields):
    Outbox().send(Record(key=name, name=name, **fields), files or {})


def make_earlier_tables(uri):
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    FirstTables.metadata.create_all(engine)
    config = _get_alembic_config(uri)
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, EARLIER_REVISION)
        connection.exec_driver_sql(
            "INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage) "
            "VALUES (7, 'earlier', 'file:///nowhere', 'active')"
        )


@pytest.fixture(scope="module")
def earlier_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("earlier") / "mlflow.db"
    make_earlier_tables(sqlite_uri(path))
    return path


def test_an_earlier_store_is_migrated_and_its_old_file_is_kept(earlier_store, caplog):
    shutil.copy(earlier_store, "mlflow.db")
    send()
    kept = Path(f"mlflow.db.before-{mlflow.__version__}")
    assert kept.read_bytes() == earlier_store.read_bytes()
    assert kept.name in caplog.text
    assert client(Path.cwd()).get_experiment("7").name == "earlier"
    assert [run.info.status for run in runs(Path.cwd())] == ["FINISHED"]


def test_an_interrupted_migration_changes_nothing(earlier_store):
    def interrupt(connection, cursor, statement, *_):
        if statement.startswith("UPDATE alembic_version"):
            raise KeyboardInterrupt

    shutil.copy(earlier_store, "mlflow.db")
    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            send()
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", interrupt)
    assert Path("mlflow.db").read_bytes() == earlier_store.read_bytes()


def test_a_store_of_a_newer_mlflow_is_explained(with_store):
    with closing(sqlite3.connect("mlflow.db")) as store, store:
        store.execute("UPDATE alembic_version SET version_num = 'from_next_year'")
    with pytest.raises(tl.InputError, match="newer than the installed .* --upgrade"), opened():
        pass


def test_runs_go_to_the_experiment_whose_id_is_given(with_store, monkeypatch):
    chosen = client(Path.cwd()).create_experiment("theirs")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", chosen)
    send()
    assert [run.info.experiment_id for run in runs(Path.cwd())] == [chosen]


def test_a_training_from_the_cache_sorts_as_the_newest_run(with_store):
    yesterday = time.time() - 86_400
    send("this morning", time=yesterday + 60_000)
    send("cached", times=[yesterday], seconds=7200, tags={OWNER_TAG: owner()})
    newest, _ = runs(Path.cwd())
    assert newest.info.run_name == "cached"
    assert 0 < newest.info.end_time - newest.info.start_time < 3_600_000


def test_a_fresh_training_keeps_its_own_times():
    now = time.time()
    record = Record(key="k", name="k", times=[now + 1, now + 5], tags={OWNER_TAG: owner()})
    assert (record.start, record.end) == (now + 1, now + 5)


@pytest.fixture(scope="module")
def postgres():
    """The address of a PostgreSQL server on loopback, less the name of a database."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs and "CI" not in os.environ:
        pytest.skip("Debian's postgresql is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs[-1] / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username", "ada", "--auth", "trust", "--no-sync")
        run("pg_ctl", "start", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql+psycopg://ada:s3cr3t@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


@pytest.fixture
def database(postgres, tmp_path, monkeypatch):
    """A new database, which MLFLOW_TRACKING_URI names."""
    engine = sqlalchemy.create_engine(f"{postgres}/postgres", isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f'CREATE DATABASE "{tmp_path.name}"')
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{postgres}/{tmp_path.name}")
    return os.environ["MLFLOW_TRACKING_URI"]


@pytest.mark.long
def test_on_postgresql_files_go_to_the_project_and_not_to_dvcs_copy(
    database, tmp_path, default_model, monkeypatch
):
    create_project(project := tmp_path / "project")
    monkeypatch.setenv("DVC_ROOT", str(project))
    send(files={"model.npz": default_model}, model="model.npz")
    (run,) = runs(database)
    assert run.info.status == "FINISHED"
    assert list(project.glob("mlartifacts/*/artifacts/model.npz"))
    assert list(tmp_path.iterdir()) == [project]

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "shared")
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", file_uri(tmp_path / "shelf"))
    send(files={"a.txt": "a"})
    assert list(tmp_path.glob("shelf/*/artifacts/a.txt"))


@pytest.mark.long
def test_a_shared_database_is_never_migrated(database, caplog):
    make_earlier_tables(database)
    send()
    assert "mlflow db upgrade" in caplog.text
    with sqlalchemy.create_engine(database).connect() as connection:
        assert connection.exec_driver_sql("TABLE alembic_version").scalar() == EARLIER_REVISION


@pytest.mark.long
def test_a_database_that_cannot_be_opened_is_tried_once(postgres, monkeypatch, caplog):
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("it waits to try again"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{postgres}/misspelt")
    send()
    assert 'database "misspelt" does not exist' in caplog.text
    assert "s3cr3t" not in caplog.text
    assert len(Outbox().waiting()) == 1


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    """The port of an MLflow server."""
    site = tmp_path_factory.mktemp("site")
    shutil.copy(empty_store, site / "mlflow.db")
    port = free_port()
    command = "mlflow", "server", "--workers", "1", "--port", port, "--allowed-hosts", "127.0.0.1:*"
    command += "--uvicorn-opts", "--log-level error"  # or its log would fill the pipe, and block it
    with running(*command, cwd=site, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        wait_until(lambda: answers(port))
        yield port


@contextmanager
def proxy(port, is_refused):
    """Yield the address of a way to that port. `is_refused(request)` may also make it wait."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = 429, b""
            if not is_refused(self):
                with closing(HTTPConnection("127.0.0.1", port)) as onward:
                    onward.request(self.command, self.path, body, dict(self.headers))
                    answer = onward.getresponse()
                    status, content = answer.status, answer.read()
            self.send_response_only(status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


@pytest.mark.long
def test_a_busy_and_slow_server_gets_the_whole_run(server, monkeypatch):
    requests = []

    def is_refused(request):
        requests.append(request.path)
        if request.command == "PUT" and request.path.endswith("large.bin"):
            time.sleep(9)  # 1.1 MB at 1 Mbit/s
            return False
        return len(requests) % 3 == 1

    files = {f"{n}.txt": f"file {n}" for n in range(8)} | {"large.bin": os.urandom(1_100_000)}
    monkeypatch.delenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES")
    with proxy(server, is_refused) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        send(files=files)
        (run,) = runs(address)
        folder = Path(client(address).download_artifacts(run.info.run_id, "", "."))
    assert run.info.status == "FINISHED"
    assert (folder / "large.bin").read_bytes() == files.pop("large.bin")
    assert {name: (folder / name).read_text() for name in files} == files


@pytest.mark.long
def test_a_server_that_refuses_every_request_is_asked_only_three_times(server, monkeypatch):
    monkeypatch.delenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES")
    requests = []
    with proxy(server, lambda request: requests.append(request.path) or True) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        send()
    assert len(requests) == 3
    assert len(Outbox().waiting()) == 1
