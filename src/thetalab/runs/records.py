"""A run as MLflow is to hold it: when it starts, while it trains, and with its results."""

import getpass
import json
import os
import re
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from thetalab import __version__
from thetalab.base.csv_files import read_rows
from thetalab.base.digests import digest
from thetalab.base.files import read_json
from thetalab.base.processes import owner
from thetalab.config.schema import Config, Flat, defaults, flatten
from thetalab.data import builtin
from thetalab.runs.folder import LEARNING, Curves, RunFolder
from thetalab.runs.provenance import DataSummary, Provenance
from thetalab.tracking import views
from thetalab.tracking.record import CAVEATS_TAG, OWNER_TAG, Record

SYMBOLS = {"model.hidden": "h", "train.lambda": "λ", "train.max_iter": "it"}
SYMBOLS |= {"train.learning_rate": "α", "train.batch_size": "batch", "data.seed": "split"}
"""The course's symbols, or short words, that stand for keys in the name of a run."""
SELF_EXPLAINING = (
    *("data", "data.source", "experiment"),
    *("model.activation", "model.kind", "model.output", "train.dtype", "train.optimizer"),
)
"""The keys whose values need no key beside them in a name, as in `lbfgs`."""
UNNAMED = (
    "data.source",
    "data.path",
    "data.labels",
    "data.label_column",
    "train.checkpoint_seconds",
)
"""The keys that are never part of a run's name."""
MAX_WORDS = 4  # settings in a run's name
MAX_VALUE = 24  # characters of each
PER_CLASS_UP_TO = 100  # classes; per_class.csv has them all


def symbol(key: str) -> str:
    """Shorten a key to its symbol, such as λ, or else to its last part."""
    return SYMBOLS.get(key, key.rpartition(".")[2])


def short_name(values: Mapping[str, str]) -> str:
    """Write settings as briefly as `h=50 λ=0.3 lbfgs`, since MLflow's lists are narrow."""

    def word(key: str, value: str) -> str:
        value = value if len(value) <= MAX_VALUE else f"…{value[-MAX_VALUE:]}"
        return value if key in SELF_EXPLAINING else f"{symbol(key)}={value}"

    return " ".join(word(key, value) for key, value in values.items())


def run_name(config: Config) -> str:
    """Name a run by its data, and by the first few settings that differ from their defaults."""
    values = [
        (key, f"{value:g}" if isinstance(value, float) else str(value).replace(" ", ""))
        for key, value in _changed(config).items()
        if key not in UNNAMED
    ]
    values.sort(key=lambda pair: pair[0] != "data.extra")  # a recipe's many keys must not hide it
    data = (PurePath(data_name(config)).stem or data_name(config))[:12]
    more = " …" if len(values) > MAX_WORDS else ""
    return f"{data} {short_name(dict(values[:MAX_WORDS]))}{more}".strip()


def data_name(config: Config) -> str:
    """Name the data by its files, without their folders."""
    return "+".join(PurePath(source).name or source for source in config.data.sources)


def _changed(config: Config) -> Flat:
    """Return the settings that differ from their defaults."""
    usual = defaults()
    return {key: value for key, value in config.flat().items() if value != usual[key]}


def for_mlflow(name: str) -> str:
    """Replace the characters that MLflow refuses in the name of a param or a metric."""
    return re.sub(r"[^\w.-]", "_", name)[:200]


def started(key: str, name: str, config: Config, data: DataSummary) -> Record:
    """Make the record of all that is known before training.

    Numbers that vary are metrics too, since MLflow sorts and filters params as text.
    """
    flat = config.flat()
    source = config.data.source_name
    is_file = source not in builtin.NAMES
    return Record(
        key=key,
        name=name,
        status="RUNNING",
        params={for_mlflow(key): str(value) for key, value in (flat | config.own).items()},
        metrics=numbers({key: flat[key] for key in (*views.USUAL_AXES, *_changed(config))}),
        tags={"data_digest": data.digest, OWNER_TAG: owner()} | _common_tags(),
        dataset={
            "name": data_name(config)[:500],
            "digest": data.digest[:16],
            "source_type": "local" if is_file else "code",
            "source": json.dumps({"uri": source} if is_file else {"tags": {"data.source": source}}),
            "profile": json.dumps({"num_rows": sum(data.rows.values())} | data.rows),
        },
    )


def started_alone(config: Config, data: DataSummary) -> Record:
    """Start the record of a run outside a sweep. A resumed training gets the same key."""
    key = digest(config.flat(), Provenance.of(config, data).text(), data.digest)[:32]
    experiment = os.environ.get("DVC_EXP_NAME")
    record = started(key, experiment or run_name(config), config, data)
    return replace(record, numbered=not experiment)


def so_far(record: Record, curves: Curves) -> Record:
    """Add the cost curves, as far as the training has come."""
    named = {"cost": curves["cost"], "validation_curve": curves["validation_cost"]}
    named = {name: curve for name, curve in named.items() if curve}
    return replace(record, curves=named, times=curves["time"], time=time.time())


def finished(record: Record, folder: RunFolder) -> Record:
    """Add the results, with every number in metrics.json, even those that a user added."""
    training = read_json(folder.training)
    scores = {k.replace(".", "_", 1): v for k, v in flatten(read_json(folder.metrics)).items()}
    # The UI lists metrics in the order of their logging, so the held-out ones go first.
    metrics = dict(sorted(numbers(scores).items(), key=lambda item: item[0].startswith("train_")))
    metrics |= {name: training[name] for name in ("iterations", "evaluations")}
    metrics |= {"train_seconds": training["seconds"]} | _per_class(folder) | record.metrics
    tags = record.tags | {"stop_reason": training["stop_reason"]} | views.IMAGES_TAG
    if caveats := folder.caveats():
        tags[CAVEATS_TAG] = "\n".join(caveats)
    record = so_far(record, folder.curves() | {"time": training["times"]})
    return replace(
        record, status="FINISHED", metrics=metrics, tags=tags, seconds=training["seconds"]
    )


def charted_images(folder: RunFolder) -> dict[str, Path | bytes]:
    """Name the pictures of the hidden layer so that the UI can set them beside other runs'."""
    last = folder.figures / "hidden_layer.png"
    steps = {n: folder / name for n, name in LEARNING.items() if (folder / name).exists()}
    if steps:
        steps[read_json(folder.training)["best_iteration"]] = last
    images = views.charted(views.HIDDEN_LAYER, 0, last)
    for step, path in steps.items():
        images |= views.charted(views.LEARNING, step, path)
    return images


def numbers(values: Flat) -> dict[str, float]:
    """Return those of the values that are numbers, under names that MLflow accepts."""
    return {for_mlflow(k): v for k, v in values.items() if type(v) in (int, float)}


def _per_class(folder: RunFolder) -> dict[str, float]:
    """Read each class's precision and recall on the last split."""
    rows = read_rows(folder / "per_class.csv")
    rows = [row for row in rows if row["split"] == rows[-1]["split"]]
    metrics: dict[str, float] = {}
    for position, row in enumerate(rows if len(rows) <= PER_CLASS_UP_TO else []):
        name = re.sub(r"[^\w-]", "_", row["class"], flags=re.ASCII)[:60]
        if name != row["class"]:
            name += f".{position}"  # so that "a+" and "a*" stay apart
        metrics |= {f"{row['split']}_{m}/{name}": float(row[m]) for m in ("precision", "recall")}
    return metrics


@cache
def _common_tags() -> dict[str, str]:
    """Say who ran which code. There is no commit outside a repository, or without git."""
    tags = {"thetalab.version": __version__, "mlflow.source.name": "thetalab"}
    with suppress(OSError, KeyError, ImportError):  # for a user with no name, as in a container
        tags["mlflow.user"] = getpass.getuser()
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        commit = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        tags["mlflow.source.git.commit"] = commit.strip()
    return tags | {"mlflow.source.type": "LOCAL"}
