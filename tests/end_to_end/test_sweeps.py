import shlex
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from matplotlib.figure import Figure
from support import (
    call,
    client,
    command_of,
    fitted,
    in_process,
    read_csv,
    read_json,
    running,
    runs,
    shared,
    wait_until,
    write_table,
)

from thetalab.runs.folder import RunFolder
from thetalab.sweep.plan import sweep_key
from thetalab.tracking.views import NAME_WIDTH

TABLE = "data.source=table.csv"

pytestmark = pytest.mark.usefixtures("with_store", "without_pictures")


@pytest.fixture(autouse=True)
def table(tmp_path):
    write_table(tmp_path / "table.csv")


def children(folder):
    return [run for run in runs(folder) if "mlflow.parentRunId" in run.data.tags]


def kept():
    return {path: path.stat().st_mtime_ns for path in Path("outputs/cache/trials").glob("[!.]*")}


def workers(driver):
    return [child for child in driver.children() if "spawn_main" in " ".join(command_of(child))]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_trials_equal_stand_alone_runs_and_widening_reuses_them(tmp_path):
    grid = "train.optimizer=cg,lbfgs,adam", "train.max_iter=12,5"
    done = in_process("sweep", "--out", "out", *grid)
    rows, logged = read_csv(Path("out/trials.csv")), children(tmp_path)
    assert [row["status"] for row in rows] == ["finished"] * 6
    for run in logged:
        params = run.data.params
        fitted(*(f"{key}={params[key]}" for key in ("train.optimizer", "train.max_iter"))).save(
            "alone.npz"
        )
        theirs = client(tmp_path).download_artifacts(run.info.run_id, "model.npz")
        assert Path(theirs).read_bytes() == Path("alone.npz").read_bytes()
        history = client(tmp_path).get_metric_history(run.info.run_id, "cost")
        assert len(history) == int(params["train.max_iter"])
        assert "test_accuracy" not in run.data.metrics

    best, metrics = (
        max(rows, key=lambda row: row["validation_accuracy"]),
        read_json(Path("out/best/metrics.json")),
    )
    assert metrics["validation"]["accuracy"] == float(best["validation_accuracy"])
    (line,) = [line for line in done.stdout.splitlines() if "dvc exp run" in line]
    assert shlex.split(line)[4::2] == [f"{key}={best[key]}" for key in list(best)[:2]]
    (parent,) = [run for run in runs(tmp_path) if "mlflow.parentRunId" not in run.data.tags]
    assert parent.data.metrics["test_accuracy"] == metrics["test"]["accuracy"]
    assert len(parent.outputs.model_outputs) == 1
    charts = {item.path for item in client(tmp_path).list_artifacts(parent.info.run_id, "figures")}
    assert charts == {
        f"figures/{name}.png"
        for name in ("accuracy", "cost_curves", "effects", "heat_map", "hidden_layers")
    }
    assert all(run.data.metrics["train.max_iter"] in (5, 12) for run in logged)
    assert len({run.info.run_name[:NAME_WIDTH] for run in logged}) == 6
    assert Path("out/best/figures/learning/iteration_0003.png").exists()

    before = kept()
    assert "Reused 6" in in_process("sweep", *grid, "train.lambda=1,3").stderr
    assert before.items() < kept().items()
    assert (len(runs(tmp_path)), len(children(tmp_path))) == (13, 12)


def test_a_killed_sweep_does_only_what_is_missing(tmp_path):
    command = "sweep", "--out", "out", "train.seed=range(6)", "train.max_iter=20,60"
    with running("thetalab", *command, "model.hidden=100", "sweep.jobs=1") as driver:
        wait_until(lambda: len(kept()) >= 2 and list(Path("mlartifacts").glob("*/artifacts/*")))
        family = workers(driver)
        driver.kill()
        wait_until(lambda: all(map(is_gone, family)))
    before = kept()
    in_process(*command, "model.hidden=100")
    assert before.items() <= kept().items()
    assert Counter(run.info.status for run in runs(tmp_path)) == {"FINISHED": 13}
    assert len({run.info.run_name for run in children(tmp_path)}) == 12


def test_failures_and_a_dead_worker_are_reported_and_the_others_go_on(tmp_path):
    command = "thetalab", "sweep", TABLE, "--out", "out", "sweep.jobs=1", "train.optimizer=sgd"
    with running(*command, "train.learning_rate=0.1,1e9,0.2") as driver:
        wait_until(lambda: workers(driver))[0].kill()
        output = driver.stdout.read()
        assert driver.wait() == 1
    rows = read_csv(Path("out/trials.csv"))
    assert [row["status"] for row in rows] == ["failed", "failed", "finished"]
    assert "its worker died" in output and "diverged" in output and "Traceback" not in output
    failed = [run.data.tags["error"] for run in runs(tmp_path) if run.info.status == "FAILED"]
    assert sorted(failed) == sorted(row["error"] for row in rows[:2])
    assert Path("out/best/model.npz").exists()

    in_process(*command[1:], "train.learning_rate=0.1,1e9,0.2", status=1)
    assert Counter(run.info.status for run in children(tmp_path)) == {"FINISHED": 2, "FAILED": 1}


def test_folds_and_seeds_give_a_mean_and_a_spread():
    axes = "train.fraction=0.1,1", "train.seed=0,1", "sweep.folds=3", "data.validation=0"
    done = in_process("sweep", "--out", "out", TABLE, *axes)
    rows, (best, _) = read_csv(Path("out/trials.csv")), read_csv(Path("out/summary.csv"))
    mine = [float(row["validation_accuracy"]) for row in rows if row["train.fraction"] == "1"]
    assert (len(rows), best["train.fraction"], best["trials"]) == (12, "1", "6")
    assert float(best["validation_accuracy_mean"]) == pytest.approx(sum(mine) / 6)
    assert "±" in done.stdout
    assert list(read_json(Path("out/best/metrics.json"))) == ["train", "test"]


def test_exercise_5s_learning_curve_is_in_the_courses_unit_at_distinct_sizes(monkeypatch):
    drawn = {}
    save = Figure.savefig

    def keeping_the_axes(figure, path):
        drawn[path.name.split(".")[-2]] = figure.axes
        save(figure, path)

    monkeypatch.setattr(Figure, "savefig", keeping_the_axes)
    data = f"data.source={shared('inputs/public/ex5data1.mat')}"
    in_process(
        "sweep",
        "sweep=learning_curve",
        data,
        "model.kind=one_vs_all",
        "train.lambda=0",
        "train.seed=0",
    )
    (axis,) = drawn["error"]
    assert [label.get_text() for label in axis.get_xticklabels()] == ["1", "2", "5", "8", "12"]
    errors = [curve.lines[0].get_ydata()[-1] for curve in axis.containers]
    assert errors == pytest.approx([22.373906, 29.433818], rel=1e-3)  # as the course's code prints


def test_a_sweeps_verdict_repeats_its_winners_caveats():
    rows = [f"{i * 37 % 101},{i % 2 * 3 + i * 53 % 97 / 100},{i % 2}\n" for i in range(300)]
    Path("leaky.csv").write_text("size,refund,label\n" + "".join(rows))
    done = in_process("sweep", "--out", "out", "data.source=leaky.csv", "train.max_iter=20,30")
    caveats = RunFolder(Path("out/best")).caveats()
    assert caveats and all(caveat in done.stdout for caveat in caveats)


def test_a_search_keeps_to_its_budget_and_resumes_on_any_number_of_workers(tmp_path):
    axes = "train.lambda=tag(log,interval(1e-3,1e3))", "model.hidden=interval(2,9)"
    in_process("sweep", "--out", "a", TABLE, *axes, "sweep.trials=12")
    done = in_process("sweep", "--out", "b", TABLE, *axes, "sweep.trials=16", "sweep.jobs=1")
    first, second = read_csv(Path("a/trials.csv")), read_csv(Path("b/trials.csv"))
    assert second[:12] == first and "Reused 12" in done.stderr
    assert len(second) == len(children(tmp_path)) == 16
    importances = {row["key"]: float(row["effect"]) for row in read_csv(Path("b/effects.csv"))}
    assert importances["train.lambda"] > importances["model.hidden"]
    penalties = sorted(float(row["train.lambda"]) for row in second)
    assert 1e-3 <= penalties[0] < 1 < penalties[-1] <= 1e3


def test_a_sweeps_model_loads_by_its_address_after_the_same_sweep_is_run_twice(tmp_path):
    for _ in range(2):
        in_process("sweep", "--out", "out", TABLE, "train.max_iter=15", "train.lambda=1,1e5")
    (parent,) = {run.data.tags["mlflow.parentRunId"] for run in children(tmp_path)}
    code = f"import mlflow; print(mlflow.pyfunc.load_model('runs:/{parent}/model'))"
    loaded = call(sys.executable, "-c", code, MLFLOW_TRACKING_URI="sqlite:///mlflow.db")
    assert f"run_id: {parent}" in loaded.stdout


def test_running_a_sweep_again_keeps_the_users_changes_and_moves_the_verdict(tmp_path):
    def sweep(lambdas):
        in_process("sweep", "--out", "out", TABLE, "train.max_iter=15", f"train.lambda={lambdas}")
        (parent,) = [run for run in runs(tmp_path) if "mlflow.parentRunId" not in run.data.tags]
        return parent, {run.data.metrics["train.lambda"]: run for run in children(tmp_path)}

    parent, trials = sweep("10,1e5")
    store, parent_id = client(tmp_path), parent.info.run_id
    assert (trials[10].info.run_name, trials[10].data.tags["verdict"]) == ("★ λ=10", "best")
    best = read_csv(Path("out/summary.csv"))[0]
    assert best["too_close_to_call"] == "False"
    score, margin = (f"{float(best[key]):.2%}" for key in ("validation_accuracy_mean", "margin"))
    assert f"is {score}, give or take {margin}" in parent.data.tags["mlflow.note.content"]
    store.update_run(parent_id, name="Homework 4")
    store.update_run(trials[1e5].info.run_id, name="far too much")
    store.set_tag(parent_id, "mlflow.note.content", "My own words")

    parent, trials = sweep("0.1,10,1e5")
    assert (parent.info.run_id, parent.info.run_name) == (parent_id, "Homework 4")
    assert parent.data.tags["mlflow.note.content"] == "My own words"
    names = {l2: run.info.run_name for l2, run in trials.items()}
    assert names == {0.1: "★ λ=0.1", 10: "λ=10", 1e5: "far too much"}
    assert trials[1e5].data.tags["verdict"] == "worse"
    assert len(store.get_metric_history(parent_id, "failed_trials")) == 1
    assert len(store.get_metric_history(trials[10].info.run_id, "validation_accuracy")) == 1
    assert Path("out/figures/error.png").exists()

    store.delete_run(parent_id)
    parent, trials = sweep("0.1,10,1e5")
    assert {run.data.tags["mlflow.parentRunId"] for run in trials.values()} == {parent.info.run_id}
    assert len(runs(tmp_path)) == 4


def test_a_sweep_that_is_run_again_leaves_no_old_picture_and_keeps_its_duration(tmp_path):
    def sweep(lambdas):
        in_process("sweep", "--out", "out", TABLE, "train.max_iter=3", f"train.lambda={lambdas}")
        (parent,) = [run for run in runs(tmp_path) if "mlflow.parentRunId" not in run.data.tags]
        return parent.info

    first, store = sweep("1,1e5"), client(tmp_path)
    for name in ("figures/old.png", "best/figures/old.png", "images/old.png", "mine.txt"):
        store.log_text(first.run_id, "", name)
    assert sweep("1,1e5").end_time == first.end_time
    folder = Path(store.download_artifacts(first.run_id, ""))
    assert not list(folder.rglob("old.png"))
    assert (folder / "mine.txt").exists() and (folder / "figures/accuracy.png").exists()


@pytest.mark.parametrize("damage", ["", '{"format_version": 1, "ke', "[]", "{}"])
def test_a_damaged_entry_of_an_earlier_sweep_is_passed_over(damage):
    key = sweep_key(["a", "b"])
    (entry,) = Path("outputs/sweeps").glob("*.json")
    entry.write_text(damage)
    assert sweep_key(["a", "b"]) == key == sweep_key(["a", "b", "c"])
