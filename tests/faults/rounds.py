"""Kills, doubles and starves real commands, and damages their caches. See docs/reference/faults.md.

After each round the command is run again. It must give the clean result, and every FINISHED run's
model must match its parameters and its scores. The seed fixes the faults, and the moments aimed at.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path

import yaml
from audit import Setting, check_folder, check_store, check_sweep
from commands import Command, run_here

COMMON = {
    "data.source": "data/table.csv",
    "model.hidden": 3,
    "train.refit": False,
    "train.checkpoint_seconds": 0,
}
LAMBDAS = (0.1, 3.0)
KINDS = {  # with how often each is drawn: a sweep costs three runs, and DVC ten
    "run": {
        "kill": 27,
        "double": 14,
        "damage": 14,
        "damage_live": 9,
        "fill": 10,
        "starve": 3,
        "clean": 4,
    },
    "sweep": {"kill": 4, "double": 2, "damage": 4, "damage_live": 2, "fill": 2, "clean": 1},
    "dvc": {"orphan": 2, "kill": 1, "edit": 1},
}
LANDMARKS = {
    "run": ["out/costs.csv", "out/.*/model.npz", "out/.*/metrics.json", "out/model.npz"],
    "sweep": ["outputs/cache/trials/*", "out/trials.csv", "out/.*/best"],
    "dvc": ["results/gradcheck.json", "results/costs.csv", "results/metrics.json"],
}
ANYWHERE = ["outputs/cache/checkpoints/*/state.npz", "outputs/pending/*"]
DAMAGES = {
    "zeroed": lambda data, rng: bytes(len(data)),
    "zeroed after its header": lambda data, rng: data[:128] + bytes(len(data[128:])),
    "emptied": lambda data, rng: b"",
    "cut": lambda data, rng: data[: rng.randrange(len(data))],
    "a bit flipped": lambda data, rng: _flipped(data, rng.randrange(len(data)), rng.randrange(8)),
}


def _flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


class Lab:
    """Makes projects, and knows each setting's clean result."""

    def __init__(self, home, template):
        self.home, self.template, self.seconds = home, home / "template", {}
        self.clean, self.disks = cache(self._clean), []
        os.environ["DVC_SITE_CACHE_DIR"] = str(home / "site")
        if template:
            shutil.copytree(template, self.template)
        else:
            Command(home, ["thetalab", "init", "template"]).finish(0)
        rng = random.Random(0)
        rows = [[*(rng.gauss(i % 3 * k, 1) for k in (1, -1, 2)), "abc"[i % 3]] for i in range(90)]
        lines = ["x,y,z,label", *(f"{x:.3f},{y:.3f},{z:.3f},{k}" for x, y, z, k in rows)]
        (self.template / "data/table.csv").write_text("\n".join(lines))
        self.configure(self.template, COMMON)
        self._warm_up()

    def _warm_up(self):
        """One run in this process, for its imports and for a database to start projects with."""
        folder = shutil.copytree(self.template, self.home / "warm-up")
        log = (folder / "log").open("w")
        with log, chdir(folder), redirect_stdout(log), redirect_stderr(log):
            assert run_here(["thetalab", "run", "train.max_iter=2"]) == 0, log.name
        from mlflow import MlflowClient

        MlflowClient(f"sqlite:///{self.home / 'empty.db'}").search_experiments()

    def project(self, name, with_store=True, own_disk=False):
        (folder := self.home / name).mkdir()
        if own_disk:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "none", folder], check=True)
            self.disks.append(folder)
        shutil.copytree(self.template, folder, dirs_exist_ok=True)
        if with_store:
            shutil.copy(self.home / "empty.db", folder / "mlflow.db")
        return folder

    def _clean(self, setting):
        folder = self.project("clean " + " ".join(map(str, setting)))
        self.start(folder, "run", setting).finish(0)
        return folder / "out"

    @staticmethod
    def configure(folder, values):
        params = yaml.safe_load((folder / "params.yaml").read_text())
        for key, value in values.items():
            section, name = key.split(".")
            params[section][name] = value
        (folder / "params.new").write_text(yaml.safe_dump(params))
        (folder / "params.new").replace(folder / "params.yaml")

    def start(self, folder, kind, setting, **options):
        if kind == "dvc":
            self.configure(folder, setting.values)
            return Command(folder, ["dvc", "repro"])
        values = setting.values
        if kind == "sweep":
            values |= {"train.lambda": ",".join(map(str, LAMBDAS)), "sweep.jobs": 1}
        overrides = [f"{key}={value}" for key, value in values.items()]
        return Command(folder, ["thetalab", kind, *overrides, "--out", "out"], **options)


class Round:
    """Each public method but `play` is a fault."""

    def __init__(self, lab, folder, kind, rng):
        self.lab, self.folder, self.kind, self.rng, self.story = lab, folder, kind, rng, []
        first, second = rng.sample(LAMBDAS, 2)
        self.setting = Setting(rng.choice(["cg", "lbfgs", "adam"]), first, rng.choice([2, 9, 9]))
        self.other = self.setting._replace(l2=second)
        self.started = []

    def play(self, fault):
        try:
            getattr(self, fault)()
            again = self._start().finish(0)
        finally:
            for command in self.started:
                if command.survivors():
                    command.signal(signal.SIGKILL, whole_group=True)
        self.lab.seconds[self.kind] = max(self.lab.seconds.get(self.kind, 0), again.seconds)
        expected = [self.setting, self.other] if self.kind == "sweep" else [self.setting]
        if self.kind == "sweep":
            check_sweep(self.folder / "out", expected, self.lab.clean)
        else:
            results = self.folder / ("results" if self.kind == "dvc" else "out")
            check_folder(results, self.setting, self.lab.clean)
        check_store(self.folder, expected, self.lab.clean)

    def kill(self):
        name, whole_group = self.rng.choice(
            [("SIGINT", True), ("SIGTERM", False), ("SIGKILL", False), ("SIGKILL", True)]
        )
        command = self._at_some_moment()
        had_work_left = self.kind == "run" and "Results" not in command.output
        had_work_left &= not command.has_ended()
        command.signal(getattr(signal, name), whole_group)
        self.story.append(f"{name} to {'its group' if whole_group else 'it alone'}")
        command.finish()
        assert not (had_work_left and command.status == 0), f"{name} was swallowed: {command.log}"

    def double(self):
        """The first stands still, as a slow one would, while the second goes as far as it can."""
        first = self._at_some_moment()
        first.signal(signal.SIGSTOP, whole_group=True)
        other = self.other if self.kind == "run" else self.other._replace(max_iter=4)
        second = self._start(self.rng.choice([other, other, other, self.setting]))
        second.wait_for(lambda: "Waiting" in second.output, 3 * self.lab.seconds.get(self.kind, 2))
        first.signal(signal.SIGCONT, whole_group=True)
        first.finish(0)
        second.finish(0)

    def damage(self):
        command = self._at_some_moment()
        if self.rng.random() < 0.7:
            command.signal(signal.SIGKILL, whole_group=True)
        command.finish()
        self._damage_files()

    def damage_live(self):
        command = self._at_some_moment()
        command.signal(signal.SIGSTOP, whole_group=True)
        self._damage_files()
        command.signal(signal.SIGCONT, whole_group=True)
        # Reading a mapped file that has been cut ends a process outright, and a file can be
        # damaged just after its check. Any end will do here, but not a wrong result.
        assert command.wait_for(lambda: False), f"it hangs: {command.log}"

    def starve(self):
        """No file may pass a certain size."""
        limit = round(10 ** self.rng.uniform(3.3, 5.5))
        self.story.append(f"no file may pass {limit} bytes")
        self._start(largest_file=limit).finish(0, 1, 2)

    def fill(self):
        """The project's disk, which is its own, fills up."""
        command = self._at_some_moment()
        command.signal(signal.SIGSTOP, whole_group=True)
        left = self.rng.choice([0, 0, 1, 4, 20, 100]) * 4096
        self.story.append(f"{left} bytes left")
        with suppress(OSError):
            (self.folder / "filler").write_bytes(bytes(shutil.disk_usage(self.folder).free - left))
        command.signal(signal.SIGCONT, whole_group=True)
        command.finish(0, 1, 2)
        (self.folder / "filler").unlink()

    def clean(self):
        command = self._at_some_moment()
        command.signal(signal.SIGSTOP, whole_group=True)
        cleaner = Command(self.folder, ["thetalab", "clean"])
        cleaner.wait_for(lambda: "Waiting" in cleaner.output)
        command.signal(signal.SIGCONT, whole_group=True)
        cleaner.finish(0)
        command.finish(0)

    def orphan(self):
        """DVC alone is ended while it trains, and the stage is still there during the next run."""
        first = self._start(self.other._replace(max_iter=200))
        first.wait_for(lambda: list(self.folder.glob(ANYWHERE[0])))
        stages = first.process.children(recursive=True)
        for stage in stages:
            stage.suspend()
        first.signal(signal.SIGTERM, whole_group=False)
        first.wait_for(lambda: False)
        second = self._start()
        second.wait_for(lambda: "Waiting" in second.output or "'evaluate'" in second.output)
        for stage in stages:
            stage.resume()
        first.finish()
        second.finish(0)
        check_store(self.folder, [self.setting], self.lab.clean)

    def edit(self):
        """params.yaml is saved while the pipeline runs."""
        command = self._at_some_moment(self.other)
        self.lab.configure(self.folder, self.setting.values)
        command.finish()

    def _start(self, setting=None, **options):
        self.started.append(
            self.lab.start(self.folder, self.kind, setting or self.setting, **options)
        )
        return self.started[-1]

    def _at_some_moment(self, setting=None):
        """A command that has just written some file, or else done some share of its work."""
        pattern = self.rng.choice([None, None, None, *ANYWHERE, *LANDMARKS[self.kind]])
        share = self.rng.uniform(0.05, 1)
        before = self._stamps(pattern) if pattern else None
        command = self._start(setting)
        if pattern:
            command.wait_for(lambda: self._stamps(pattern) - before)
        else:
            usual = self.lab.seconds.get(self.kind, 1)
            command.wait_for(lambda: command.seconds_so_far() > share * usual)
        moment = pattern or f"{share:.0%}"
        self.story.append("too late" if command.has_ended() else f"at {moment}")
        return command

    def _stamps(self, pattern):
        try:
            return {(path, path.stat().st_mtime_ns) for path in self.folder.glob(pattern)}
        except FileNotFoundError:
            return self._stamps(pattern)

    def _damage_files(self):
        folders = [self.folder / "outputs" / name for name in ("cache", "sweeps")]
        files = sorted(p for each in folders for p in each.rglob("*") if p.is_file())
        files = [path for path in files if path.stat().st_size]
        endings = sorted({path.suffix for path in files})
        chosen = set(self.rng.sample(endings, min(len(endings), self.rng.choice([1, 1, 2, 9]))))
        how = self.rng.choice([*DAMAGES, "removed"])
        files = [p for p in files if p.suffix in chosen and self.rng.random() < 0.8]
        self.story.append(f"{len(files)} files {how} ({' '.join(sorted(chosen))})")
        for path in files:
            if how == "removed":
                path.unlink()
                continue
            with path.open("r+b") as file:  # in place, so that a mapping of it changes too
                data = DAMAGES[how](file.read(), self.rng)
                file.seek(0)
                file.write(data)
                file.truncate()


def _with_mounts_of_its_own():
    """Starts this program again in a mount namespace, where Linux allows one."""
    if "THETALAB_FAULTS_MOUNTS" in os.environ:
        return True
    unshare = ["unshare", "--mount", "--map-root-user"]
    trial = [*unshare, "mount", "-t", "tmpfs", "none", tempfile.gettempdir()]
    if shutil.which("unshare") and subprocess.run(trial, capture_output=True).returncode == 0:
        os.environ["THETALAB_FAULTS_MOUNTS"] = "1"
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv])
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help="such as run/kill; by default they are drawn")
    parser.add_argument("--rounds", type=int, help="default: one for each fault named, or 200")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--template", type=Path, help="a project, in place of a new one")
    arguments = parser.parse_args()
    can_mount = _with_mounts_of_its_own()
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "DVC_NO_ANALYTICS": "1"}
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    home = Path(tempfile.mkdtemp(prefix="thetalab-faults-"))
    lab, played, failed, folder = Lab(home, arguments.template), Counter(), 0, None
    shares = {f"{kind}/{fault}": n for kind, each in KINDS.items() for fault, n in each.items()}
    for n in range(arguments.rounds or len(arguments.faults) or 200):
        rng, began = random.Random(f"{arguments.seed}-{n}"), time.monotonic()
        drawn = rng.choices(list(shares), list(shares.values()))[0]
        name = arguments.faults[n % len(arguments.faults)] if arguments.faults else drawn
        kind, fault = name.split("/")
        if fault == "fill" and not can_mount:
            name, fault = f"{kind}/starve", "starve"
        # A project lasts a few rounds, so that one fault meets what another has left.
        if rng.random() < 0.3 or folder is None or kind == "dvc" or fault == "fill":
            folder = lab.project(f"round {n}", rng.random() < 0.9, own_disk=fault == "fill")
        game, verdict = Round(lab, folder, kind, rng), "ok"
        try:
            game.play(fault)
        except Exception as error:
            verdict, failed, folder = f"FAILED: {error!r}", failed + 1, None
        played[name] += 1
        took = time.monotonic() - began
        print(f"{n:4} {name:18}{took:5.1f} s  {', '.join(game.story)}: {verdict}", flush=True)
    print(f"{played.total()} rounds, {failed} failed: {dict(sorted(played.items()))}")
    if not failed:
        for disk in lab.disks:
            subprocess.run(["umount", "--lazy", disk], check=True)
        shutil.rmtree(home)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
