"""The stages as DVC runs them, and the two that only DVC has: `inputs` and `tune`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from thetalab.base.errors import InputError, log
from thetalab.base.files import digest, read_json, remove, write_json, write_text
from thetalab.base.ownership import Manifest, owner
from thetalab.config.schema import SECTIONS, Config, Flat, read_params
from thetalab.runs.folder import FILES, PIPELINE, SINCE_MANIFESTS, RunFolder
from thetalab.runs.provenance import code_digest, data_files, digests, input_files, weights_files
from thetalab.training.checks import gradient_terms

STAGES = ("inputs", "tune", "prepare", "gradcheck", "train", "evaluate", "track")
NOTED = {"tune": "tune", "prepare": "data", "gradcheck": "gradcheck", "train": "weights"}
NOTED |= {"evaluate": "evaluate"}
"""The file in results/inputs that holds each stage's digests."""
ALSO_RUNS: dict[str, tuple[str, ...]] = {"tune": ("figures", "sweep"), "prepare": ("figures",)}
ALSO_RUNS |= {"evaluate": ("figures", "stages.py")}
"""The code, beyond that of fitting, on which a stage's files depend."""
PARAMS, WINNER = Path("params.yaml"), "tune/winner.json"


def run_stage(name: str, folder: RunFolder) -> None:
    with folder.locked(), _kept_for_dvc(name, folder):
        config = Config.of(read_params(PARAMS))
        if name in ("inputs", "tune"):
            stage = inputs if name == "inputs" else tune
        else:
            stage = getattr(import_module("thetalab.stages"), name)
        _require_as_noted(name, config, folder)
        if name == "track":
            _drop_stale(folder)
        stage(config if stage in (inputs, tune) else _with_winner(config, folder), folder)
        _require_as_noted(name, Config.of(read_params(PARAMS)), folder)
        if name in ("evaluate", "track"):
            folder.declare("run")
            Manifest(folder.path).record(each for each in FILES["run"] if (folder / each).is_file())


def inputs(config: Config, folder: RunFolder) -> None:
    """Digests of what DVC cannot list: the files that keys name, and thetalab's code.

    The keys are among them, since DVC reads `${oc.env:NAME}` in params.yaml as that very text.
    """
    stages = _stages(Path("dvc.yaml"))
    if config.sweep.axes and stages and "tune" not in stages:
        raise InputError(
            "sweep.axes is set, and dvc.yaml has no stage `tune` to sweep them. Copy dvc.yaml and "
            "pipeline/tune.py from a new project (`thetalab init DIR`), or set sweep.axes to []"
        )
    for path in (path for each in _variants(config) for path in input_files(each)):
        _require_in_order(path, stages)
    for stage, name in NOTED.items():
        write_json(folder / f"inputs/{name}.json", _digests(stage, config))


def tune(config: Config, folder: RunFolder) -> None:
    """With axes, sweep them. winner.json holds the values that the later stages are to take."""
    remove((own := RunFolder(folder / "tune")).path)
    own.figures.mkdir(parents=True)
    values: Flat = {}
    scores: Flat = {}
    if config.sweep.axes:
        from thetalab.sweep.driver import sweep_for_dvc

        winner, scores = sweep_for_dvc(own)
        values = winner.changed_from(config.as_written())
    write_json(folder / WINNER, {"format_version": 1, "values": values})
    write_json(own.metrics, scores)


def _with_winner(config: Config, folder: RunFolder) -> Config:
    if not config.sweep.axes:
        return config
    if not (folder / WINNER).exists():
        raise InputError("sweep.axes is set, and the stage `tune` has not run: run `dvc repro`")
    return Config.of(config.as_written() | read_json(folder / WINNER)["values"])


def _variants(config: Config) -> list[Config]:
    """A sweep may name other files than params.yaml does."""
    if not config.sweep.axes:
        return [config]
    from thetalab.sweep.space import Space

    return [point.config for point in Space([]).extremes()]


def _digests(stage: str, config: Config) -> dict[str, Any]:
    if stage == "tune" and not config.sweep.axes:
        return {}
    named = {"tune": input_files, "prepare": data_files, "train": weights_files}.get(stage)
    variants = _variants(config)
    files = dict.fromkeys(path for each in variants for path in (named(each) if named else ()))
    code = code_digest(*ALSO_RUNS.get(stage, ()))
    settings = digest([_keys(stage, each) for each in variants])
    return {"code": code, "settings": settings, "digests": digests(files)}


def _keys(stage: str, config: Config) -> Flat:
    if stage == "prepare":
        return config.flat("data")
    if stage == "gradcheck":
        return config.flat("model", "data") | gradient_terms(config.train)
    if stage == "tune":  # where a sweep runs does not change its result
        return config.flat(*SECTIONS) | {"sweep.jobs": None, "sweep.ray": None}
    return config.flat()


def _require_as_noted(stage: str, config: Config, folder: RunFolder) -> None:
    """DVC files a stage's results under the digests that `inputs` took, so they must still hold."""
    noted = folder / f"inputs/{NOTED.get(stage)}.json"
    if "DVC_STAGE" in os.environ and noted.exists() and read_json(noted) != _digests(stage, config):
        what = "params.yaml, or a file that it names, has changed since the stage `inputs` ran"
        raise InputError(f"{what}: run `dvc repro` again")


def _stages(path: Path) -> dict[str, Any]:
    """Those of a dvc.yaml or a dvc.lock. What cannot be read is for DVC to complain of."""
    with suppress(OSError, YAMLError, LookupError, TypeError, ValueError):
        return dict(YAML(typ="safe").load(path)["stages"])
    return {}


def _listed(stage: dict[str, Any], kind: str, home: Path) -> list[Path]:
    """An entry is a path, a path with its options or, in dvc.lock, a path among its facts."""
    entries = stage.get(kind) or ()
    names = (e if isinstance(e, str) else e.get("path", next(iter(e))) for e in entries)
    return [(home / stage.get("wdir", ".") / name).resolve() for name in names]


def _require_in_order(path: Path, ours: dict[str, Any]) -> None:
    """DVC runs a stage of the user's before ours only if `inputs` depends on what it writes."""
    here, path = Path.cwd(), path.resolve()
    if not ours or any(map(path.is_relative_to, _listed(ours.get("inputs", {}), "deps", here))):
        return
    if Path(f"{path}.dvc").exists():
        name = os.path.relpath(path)
        log.warning("So that DVC shares it, list %s under `deps` of `inputs` in dvc.yaml", name)
    for home in {here, *path.parents}:
        written = _stages(home / "dvc.yaml")
        locked = _stages(home / "dvc.lock").items()  # where `foreach` and ${…} are spelt out
        for name, stage in (*written.items(), *locked):
            is_current = name.partition("@")[0] in written and name not in STAGES
            if is_current and any(map(path.is_relative_to, _listed(stage, "outs", home))):
                raise InputError(
                    f"the stage `{name}` writes {path.name}, and DVC does not know that training "
                    "needs it first. In dvc.yaml, add this line to the `deps` of the stage "
                    f"`inputs`:\n      - {Path(os.path.relpath(path)).as_posix()}"
                )


def _drop_stale(folder: RunFolder) -> None:
    """Where dvc.yaml does not list these files, DVC brings back a model without them."""
    listed = _listed(_stages(Path("dvc.yaml")).get("evaluate", {}), "outs", Path.cwd())
    if not Manifest(folder.path).lists(folder.model.name):
        for name in SINCE_MANIFESTS:
            if (folder / name).resolve() not in listed:
                remove(folder / name)


@contextmanager
def _kept_for_dvc(stage: str, folder: RunFolder) -> Iterator[None]:
    """So that no other command writes there between two stages."""
    if "DVC_STAGE" in os.environ:
        write_text(folder / PIPELINE, owner())
    try:
        yield
    except BaseException:
        remove(folder / PIPELINE)
        raise
    if stage == "track":
        remove(folder / PIPELINE)
