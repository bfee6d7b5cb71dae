"""`thetalab init DIR --upgrade`: bring dvc.yaml, pipeline/ and conf/ up to date."""

import io
import re
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from thetalab.base.errors import InputError
from thetalab.base.files import read_yaml, remove, write_text
from thetalab.base.paths import TEMPLATE, is_project
from thetalab.config.params_file import set_params
from thetalab.config.project import PIPELINE_FILES, run_dvc, template
from thetalab.config.schema import defaults
from thetalab.pipeline.dvcfile import DVC_FILE, PARAMS, name_of
from thetalab.runs.folder import FILES

PLUGINS = Path("pipeline/plugins.py")
RETIRED = Path("pipeline/inputs.py")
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
    changed = [name for name, text in texts.items() if text != _text(folder / name)]
    _require_committed(folder, [*changed, RETIRED])

    for name in changed:
        write_text(folder / name, texts[name])
    remove(folder / RETIRED)
    _complete_settings(folder)
    return changed


def _text(path: Path) -> str | None:
    return path.read_text("utf-8", "replace") if path.exists() else None


def _require_committed(folder: Path, names: list[Path]) -> None:
    """Refuse to replace a file whose present text git could not bring back."""
    for name in names:
        command = ["git", "status", "--porcelain", "--ignored", "--", name.as_posix()]
        if (folder / name).exists():
            status = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            if status.returncode or status.stdout:
                raise InputError(
                    f"{folder / name} has changes that are not committed, and the upgrade would "
                    "replace it. Commit your work to git first. Nothing was changed"
                )


def _with_users_entries(text: str, old_file: Path) -> str:
    """Return the new dvc.yaml, with the user's own stages and the entries they added to ours."""
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    new = yaml.load(text)
    old = read_yaml(old_file) and yaml.load(old_file)  # the first names any fault in the file
    old_stages = old.pop("stages", {})
    # The stage `inputs` has gone. The two stages that read the data take over its dependencies.
    data_deps = {"deps": old_stages.pop("inputs", {}).get("deps", [])}
    for name in ("prepare", "tune"):
        _carry_over(data_deps, new["stages"][name])
    for name, stage in old_stages.items():
        if name in new["stages"]:
            _carry_over(stage, new["stages"][name])
        else:
            new["stages"][name] = stage
    _carry_over(old, new)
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
    run_dvc(folder, "config", "hydra.plugins_path", "conf")
