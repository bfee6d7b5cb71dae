"""`thetalab init DIR --upgrade`: today's dvc.yaml, pipeline/ and conf/ for an earlier project."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from thetalab.base.errors import InputError, listed
from thetalab.base.files import read_yaml, write_text
from thetalab.base.paths import TEMPLATE, is_project
from thetalab.config.project import DATA, PIPELINE_FILES, set_params, template
from thetalab.config.schema import defaults
from thetalab.pipeline.dvcfile import DVC_FILE, PARAMS, name_of
from thetalab.runs.folder import FILES

PLUGINS = Path("pipeline/plugins.py")
RETIRED = Path("pipeline/inputs.py")
HEIRS = {"prepare": "inputs", "tune": "inputs"}
"""The stages that take over the user's entries of a stage that has gone."""
OURS = re.compile(r"results/(data|inputs|tune)(/|$)|src/thetalab|pipeline/inputs\.py")
OUR_RESULTS = (*FILES["run"], "figures/diagnostics", "figures/learning")
LISTS = ("params", "deps", "outs", "metrics", "plots")


def upgrade_project(folder: Path) -> list[Path]:
    """Replace thetalab's own files, keep the user's, and return the names of those that changed."""
    if not is_project(folder) or (folder / "src/thetalab").exists():
        raise InputError(f"{folder} is not a project that `thetalab init` made")
    texts = template(PIPELINE_FILES)
    texts[DVC_FILE] = _with_users_entries(texts[DVC_FILE], folder / DVC_FILE)
    if (folder / PLUGINS).exists():
        del texts[PLUGINS]
    before = {name: _text(folder / name) for name in (*texts, RETIRED)}
    changed = [name for name, text in before.items() if text != texts.get(name)]
    _require_committed(folder, [name for name in changed if before[name] is not None])

    for name in changed:
        if name in texts:
            write_text(folder / name, texts[name])
        else:
            (folder / name).unlink()
    _complete_settings(folder)
    return changed


def _text(path: Path) -> str | None:
    return path.read_text("utf-8", "replace") if path.exists() else None


def _require_committed(folder: Path, names: list[Path]) -> None:
    """Refuse to replace a file whose present text git could not bring back."""
    for name in names:
        command = ["git", "status", "--porcelain", "--ignored", "--", name.as_posix()]
        status = shutil.which("git") and subprocess.run(command, cwd=folder, capture_output=True)
        if not status or status.returncode or status.stdout:
            raise InputError(
                f"{folder / name} has changes that are not committed. The upgrade replaces "
                f"{listed(names, 4)}, so commit them to git first. Nothing was changed"
            )


def _with_users_entries(text: str, old_file: Path) -> str:
    """Return the new dvc.yaml, with the user's own stages and the entries they added to ours."""
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    new = yaml.load(text)
    if not read_yaml(old_file).get("stages"):
        return text
    old = yaml.load(old_file)
    old_stages = old.pop("stages")
    for name, stage in new["stages"].items():
        _carry_over(old_stages.get(name, {}), stage)
        _carry_over({"deps": old_stages.get(HEIRS.get(name), {}).get("deps", [])}, stage)
    _carry_over(old, new)
    for name, stage in old_stages.items():
        if name not in HEIRS.values():
            new["stages"].setdefault(name, stage)
    merged = io.StringIO()
    yaml.dump(new, merged)
    return merged.getvalue()


def _carry_over(old: dict[str, Any], new: dict[str, Any]) -> None:
    """Add to a stage, or to the top of dvc.yaml, what the user had added to the old one."""
    for field in old.keys() - {*LISTS, "always_changed"}:
        new.setdefault(field, old[field])
    for field in LISTS:
        present = [name_of(entry) for entry in new.get(field, [])]
        for entry in old.get(field, []):
            name = name_of(entry)
            is_ours = OURS.match(name) or name.removeprefix("results/") in OUR_RESULTS
            if not is_ours and name not in (*present, PARAMS.name):
                new.setdefault(field, []).append(entry)


def _complete_settings(folder: Path) -> None:
    """Add what the new stages need to params.yaml, .gitignore and DVC's config. Nothing goes."""
    sections = read_yaml(folder / PARAMS)
    missing = {key: v for key, v in defaults().items() if key.partition(".")[0] not in sections}
    if missing:
        set_params(folder / PARAMS, missing)
    ignored = (_text(folder / ".gitignore") or "").splitlines()
    usual = (TEMPLATE / ".gitignore").read_text().splitlines()
    lines = ignored + [line for line in usual if line not in ignored]
    write_text(folder / ".gitignore", "\n".join(lines) + "\n")
    write_text(folder / DATA, "")
    if "plugins_path" not in (_text(folder / ".dvc/config") or ""):
        command = [sys.executable, "-m", "dvc", "config", "hydra.plugins_path", "conf"]
        subprocess.run(command, cwd=folder, check=False)
