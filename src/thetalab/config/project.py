"""A project's files: making them from the packaged template, and editing params.yaml."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from thetalab.base.errors import InputError, log
from thetalab.base.files import TEMPLATE, write_text
from thetalab.config.schema import Flat

FILES = (
    *("params.yaml", "dvc.yaml", "conf/**/*.yaml", "conf/hydra_plugins/*.py", "pipeline/*.py"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
)
DATA = Path("data/.gitkeep")  # dvc.yaml depends on this folder, and git keeps no empty one


def create_project(folder: Path, data: Path | None = None) -> None:
    names = [path.relative_to(TEMPLATE) for pattern in FILES for path in TEMPLATE.glob(pattern)]
    texts = {name: (TEMPLATE / name).read_text(encoding="utf-8") for name in names}
    if taken := sorted(str(name) for name in names if (folder / name).exists()):
        raise InputError(f"{folder} already has {', '.join(taken[:5])}. Nothing was changed")
    if data and (copy := folder / "data" / data.name).exists() and not copy.samefile(data):
        raise InputError(f"{copy} already exists, and is another file. Nothing was changed")
    parents = {folder / parent for name in (*names, DATA) for parent in name.parents}
    if blocked := [path for path in parents if path.exists() and not path.is_dir()]:
        raise InputError(f"{blocked[0]} already exists, and is not a folder. Nothing was changed")

    git = shutil.which("git")
    if git is None:
        config = Path(".dvc/config")
        texts[config] = texts[config].replace("[core]\n", "[core]\n    no_scm = true\n")
    for name, text in texts.items():
        write_text(folder / name, text)
    (folder / DATA).parent.mkdir(exist_ok=True)
    (folder / DATA).touch()
    if git and not (folder / ".git").exists():
        subprocess.run([git, "init", "--quiet"], cwd=folder, check=True)


def add_data(folder: Path, data: Path) -> str:
    """Copy a file or folder into the project, and have DVC track it. Its name there."""
    name = f"data/{data.name}"
    if not (folder / name).exists():
        (shutil.copytree if data.is_dir() else shutil.copyfile)(data, folder / name)
    command = [sys.executable, "-m", "dvc", "add", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        log.warning("`dvc add %s` failed, so DVC does not store it: %s", name, done.stderr.strip())
    return name


def set_params(path: Path, values: Flat) -> None:
    """Write these values into a params.yaml, which keeps its comments and its order."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.default_flow_style = True, None
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    content = yaml.load(path.read_text("utf-8-sig")) or {}
    for key, value in values.items():
        section, name = key.split(".", 1)
        content[section] = content.get(section) or {}
        content[section][name] = value
    yaml.dump(content, text := io.StringIO())
    write_text(path, text.getvalue())
