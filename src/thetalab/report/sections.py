"""What a report says of a run, of a sweep, and of several runs, and filling in page.html.

A section reads all that it needs as it is made, so no two folders are ever locked at once. Jinja
escapes every value, so users' text stays text.
"""

import base64
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from thetalab import __version__
from thetalab.base.errors import InputError, listed
from thetalab.base.files import digest, read_json
from thetalab.config.overrides import spell
from thetalab.evaluation.verdict import WARNING
from thetalab.figures.scores import draw_cost_curves
from thetalab.model.model import load_model
from thetalab.network.parameters import describe
from thetalab.report.tables import Cell, Table, class_table, failure_table, leaderboard, score_table
from thetalab.runs.folder import CHARTS, LEARNING, PICTURES, RunFolder
from thetalab.runs.provenance import Provenance, SweepNotes
from thetalab.runs.records import data_name, run_name
from thetalab.runs.stored import Stored, command_for
from thetalab.tasks.metrics import METRICS, Scores

SPLITS = ("validation", "test", "train")
NAMED_CLASSES = 20
WIDE = 2  # a picture so many times as wide as it is high has a row to itself
CAPTIONS = {
    "cost": "The cost at each iteration",
    "hidden_layer": "The first layer's weights",
    "confusion": "The answers against the truth",
    "precision_recall": "Precision against recall, at each threshold",
    "calibration": "How often it is right, against how sure it is",
    "predicted_vs_actual": "Predicted against actual",
    "distortions": "Training images, as they are distorted",
    "mistakes": "Its mistakes",
    "sample": "The training data",
    "heat_map": "The best validation score for each pair of values",
    "accuracy": "The score along each axis",
    "cost_curves": "The training cost of each setting",
    "error": "Training and validation cost, both without the penalty",
    "hidden_layers": "Hidden layers side by side",
    "roc": "True positives against false positives, at each threshold",
    "importance": "How much each column matters",
}


@dataclass(frozen=True)
class Picture:
    caption: str
    address: str
    is_wide: bool = False

    @classmethod
    def of(cls, path: Path, caption: str = "") -> "Picture":
        with Image.open(path) as image:
            is_wide = image.width > WIDE * image.height
        content = base64.b64encode(path.read_bytes()).decode()
        return cls(caption or CAPTIONS[path.stem], f"data:image/png;base64,{content}", is_wide)


def _pictures(folder: RunFolder, names: Iterable[str]) -> dict[str, Picture]:
    paths = (folder / name for name in names)
    return {path.stem: Picture.of(path) for path in paths if path.exists()}


class RunSection:
    def __init__(self, run: Stored) -> None:
        folder = run.run
        if not (folder.metrics.exists() and folder.model.exists()):
            raise InputError(f"the run {run.handle} did not finish, and has no results")
        self.config, self.model = run.config, load_model(folder.model)
        self.scores: Scores = read_json(folder.metrics)
        self.made, self.costs = Provenance.read(folder.path), folder.curves()["cost"]
        self.metric = METRICS[self.model.task.headline]
        self.name = run.title if run.title and not run.is_sweep else run_name(self.config)
        self.run_id, self.command = run.handle if run.title else None, command_for(self.config)
        self.settings = [(key, spell(value)) for key, value in self.config.flat().items()]

        self.pictures = _pictures(folder, PICTURES)
        if not self.model.task.labels and (picture := self.pictures.get("confusion")):
            self.pictures["confusion"] = replace(picture, caption="The residuals")
        self.sample = self.pictures.pop("sample", None)
        steps = ((n, folder / name) for n, name in LEARNING.items() if n <= len(self.costs))
        self.learning = [Picture.of(path, f"Iteration {n}") for n, path in steps if path.exists()]

        last = list(self.scores)[-1]
        score = f"Its {last} {self.metric.name} is {self.metric.in_scores(self.scores[last])}."
        warnings = self.made.warnings if self.made else []
        self.verdict = folder.verdict() or [score]
        self.verdict += [f"{WARNING}{warning.rstrip('.')}." for warning in warnings]
        self.score_table = score_table(self.scores, self.model.task.is_rare)
        self.class_table = class_table(folder)
        self.data_facts, self.training_facts = self._data_facts(), self._training_facts(folder)

    def score(self, split: str) -> float | None:
        return self.scores.get(split, {}).get(self.metric.name)

    def held_out(self, split: str) -> str:
        """The same for runs that were scored on the same rows. Earlier releases kept only keys."""
        rows = self.made and self.made.held_out.get(split)
        source = self.made and (self.made.files, self.made.fold)
        return digest(source, rows or self.config.flat("data"))

    def _data_facts(self) -> list[tuple[str, str]]:
        schema, made, names = self.model.schema, self.made, self.model.task.names
        facts = {
            "Source": self.config.data.source_name,
            "Examples": made and ", ".join(f"{n:,} {split}" for split, n in made.rows.items()),
            "Split": made and made.split,
            "Features": schema.describe(),
            "Label": schema.label_column if isinstance(schema.label_column, str) else None,
            "Classes": listed(names, NAMED_CLASSES),
            "Preparation": self.model.describe(),
            "Fold": made and made.fold,
            "Notes": made and "; ".join(made.notes),
        }
        return [(name, str(fact)) for name, fact in facts.items() if fact]

    def _training_facts(self, folder: RunFolder) -> list[tuple[str, str]]:
        train, network = self.config.train, self.model.network
        facts = {
            "Network": f"{describe(network.layers)}, {network.activation}, {network.output} output",
            "Training": f"{train.optimizer}, λ = {train.l2:g}",
        }
        if (members := len(self.model.networks)) > 1:
            facts["Network"] += f"; the mean of {members} such networks"
        if folder.training.exists():
            done = read_json(folder.training)
            facts["Training"] += f", {done['iterations']:,} iterations in {done['seconds']:.1f} s"
        if (folder / "gradcheck.json").exists():
            check = read_json(folder / "gradcheck.json")
            outcome = "passed" if check["passed"] else "failed"
            own = check["checks"]["configured"]["relative_difference"]
            facts["Gradient check"] = f"{outcome}: relative difference {own:.1e} for this network"
        if self.made:
            facts["Made with"] = f"thetalab {self.made.thetalab}"
        return list(facts.items())


class SweepSection:
    def __init__(self, sweep: Stored) -> None:
        notes, self.winner = SweepNotes.read(sweep.folder.path) or SweepNotes(), RunSection(sweep)
        self.name, self.command = sweep.title or notes.name, notes.command
        self.verdict = notes.verdict or [f"Best: {self.winner.name}", *self.winner.verdict]
        self.pictures = _pictures(sweep.folder, CHARTS)
        self.table = leaderboard(sweep.folder, METRICS.get(notes.metric, self.winner.metric))
        self.failures = failure_table(sweep.folder)


class Comparison:
    """Several runs: the best first, if they can be ranked."""

    def __init__(self, runs: Sequence[RunSection]) -> None:
        self.runs, self._metric = list(runs), runs[0].metric
        are_alike = all(run.metric == self._metric for run in runs)
        shared = (s for s in SPLITS if are_alike and all(r.score(s) is not None for r in runs))
        self._split = next(shared, "")
        self._is_fair = bool(self._split) and len({run.held_out(self._split) for run in runs}) == 1
        if self._is_fair:
            self.runs.sort(key=lambda run: -self._metric.sign * (run.score(self._split) or 0))

    def verdict(self) -> list[str]:
        if not self._is_fair:
            return ["These runs were not scored on the same examples, so they are not ranked."]
        (best, second, *_), split, metric = self.runs, self._split, self._metric
        first, then = (metric.in_scores(run.scores[split]) for run in (best, second))
        if tied := [run.name for run in self.runs[1:] if run.score(split) == best.score(split)]:
            names = "; ".join([best.name, *tied])
            return [f"Tied: {names}", f"Their {split} {metric.name} is {first}."]
        return [
            f"Best: {best.name}",
            f"Its {split} {metric.name} is {first}. Next is {second.name}, with {then}.",
            "A small gap may be chance: a sweep measures it on the same rows.",
        ]

    def table(self) -> Table:
        values = [dict(run.settings) for run in self.runs]
        keys = [key for key in values[0] if len({each[key] for each in values}) > 1]
        scores = dict.fromkeys((s, r.metric) for r in self.runs for s in SPLITS if s in r.scores)

        def cells(run: RunSection) -> list[Cell]:
            each = ((run.scores.get(split, {}), metric) for split, metric in scores)
            shown = (Cell(metric.in_scores(some), some.get(metric.name)) for some, metric in each)
            return [Cell(run.name), *shown, *(Cell.of(dict(run.settings)[key]) for key in keys)]

        header = ["run", *(f"{split} {metric.name}" for split, metric in scores), *keys]
        return Table(header, list(map(cells, self.runs)), marked=self._is_fair)

    def curves(self) -> Picture:
        with TemporaryDirectory() as temporary:
            curves = [(run.name, run.costs) for run in self.runs]
            draw_cost_curves(path := Path(temporary, "cost.png"), curves)
            return Picture.of(path)

    def hidden_layers(self) -> list[Picture]:
        drawn = (run for run in self.runs if "hidden_layer" in run.pictures)
        return [Picture(run.name, run.pictures["hidden_layer"].address) for run in drawn]


Section = RunSection | SweepSection


def section(found: Stored) -> Section:
    try:
        return SweepSection(found) if found.is_sweep else RunSection(found)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"the results of {found.handle} are damaged ({error!r})") from None


def report_of(folder: RunFolder) -> str:
    """For the small frame in which MLflow shows a file."""
    return report([section(Stored(folder, str(folder.path)))], compact=True)


def report(sections: Sequence[Section], compact: bool = False) -> str:
    from jinja2 import Environment, StrictUndefined

    sweeps = [each for each in sections if isinstance(each, SweepSection)]
    runs = [each for each in sections if isinstance(each, RunSection)]
    names = Counter(run.name for run in runs)
    for place, run in enumerate(runs, start=1):
        run.name += f" ({place})" if names[run.name] > 1 else ""
    every = [*runs, *(sweep.winner for sweep in sweeps)]
    data = ", ".join(dict.fromkeys(data_name(run.config) for run in every))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = jinja.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    comparison = Comparison(runs) if len(runs) > 1 else None
    subject = "A neural network" if len(runs) == 1 and not sweeps else "Neural networks"
    return template.render(
        title=f"{subject} on {data}",
        date=time.strftime("%Y-%m-%d"),
        version=__version__,
        compact=compact,
        sweeps=sweeps,
        comparison=comparison,
        runs=comparison.runs if comparison else runs,
    )
