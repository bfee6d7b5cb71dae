"""What a report says of one run."""

import numpy as np

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, listed
from thetalab.base.files import read_json
from thetalab.base.findings import PREFIXES, Finding
from thetalab.config.grammar import spell
from thetalab.config.overrides import command_for
from thetalab.evaluation.evaluate import main_metrics
from thetalab.figures.scores import in_label_unit
from thetalab.model.model import load_model
from thetalab.network.parameters import describe
from thetalab.report.pictures import pictures_in
from thetalab.report.tables import class_table, penalty_note, score_table
from thetalab.runs.folder import LEARNING, PICTURES, TERMS, RunFolder
from thetalab.runs.provenance import Provenance
from thetalab.runs.records import run_name
from thetalab.runs.stored import Stored
from thetalab.tasks.metrics import METRICS, Scores

NAMED_CLASSES = 20

Facts = dict[str, object]
"""What is known, under its headings. The page leaves out those that are empty."""


class RunSection:
    """A run's part of the page. It reads all that it needs at once, so the folder can be let go."""

    def __init__(self, run: Stored) -> None:
        folder = run.run
        if not (folder.metrics.exists() and folder.model.exists()):
            raise InputError(f"the run {run.handle} did not finish, and has no results")
        self.config = run.config
        self.model = load_model(folder.model)
        self.scores = Scores(read_json(folder.metrics))
        self.made = Provenance.read(folder.path)
        self.costs = in_label_unit(folder.curves()["cost"], self.model.task)
        self.terms = dict(np.load(folder / TERMS)) if (folder / TERMS).exists() else {}
        self.metric = METRICS[main_metrics(self.model.task)[0]]
        self.name = run.title if run.title and not run.is_sweep else run_name(self.config)
        self.run_id = run.run_id
        self.command = command_for("run", [self.config.flat()])
        self.settings = {key: spell(value) for key, value in self.config.flat().items()}

        self.pictures = pictures_in(folder, PICTURES)
        self.learning = pictures_in(folder, LEARNING.values())

        # A sweep's trial has no verdict of its own.
        split = self.split = self.scores.last_split
        score = f"The {split} {self.metric.name} is {self.metric.in_scores(self.scores[split])}."
        self.verdict = folder.verdict() or [score]
        for warning in self.made.warnings if self.made else ():
            line = Finding("data", warning, "warning").sentence()
            if line.removeprefix(PREFIXES["warning"]) not in folder.caveats():
                self.verdict.append(line)
        self.score_table = score_table(self.scores, self.model.task.is_rare)
        self.penalty_note = penalty_note(self.scores)
        self.class_table = class_table(folder, split)
        self.data_facts = self._data_facts()
        self.training_facts = self._training_facts(folder)

    def score(self, split: str) -> float | None:
        """Return the score that runs are ranked by, if this split has one."""
        return self.scores.get(split, {}).get(self.metric.name)

    def held_out(self, split: str) -> str:
        """Return a digest that is the same for runs whose split holds the same rows."""
        if not self.made:  # the first release kept only the keys
            return digest(self.config.flat("data"))
        # The last of the files is any `data.extra`, whose rows are only ever trained on.
        files = self.made.files[: -1 if self.config.data.extra else None]
        rows = self.made.held_out.get(split) or self.config.flat("data")
        return digest(files, self.made.fold, rows)

    def _data_facts(self) -> Facts:
        schema = self.model.schema
        facts: Facts = {
            "Source": self.config.data.source_name,
            "Features": schema.describe(),
            "Label": isinstance(schema.label_column, str) and schema.label_column,
            "Classes": listed(self.model.task.names, NAMED_CLASSES),
            "Preprocessing": self.model.describe(),
        }
        if made := self.made:
            facts |= {
                "Examples": ", ".join(f"{n:,} {split}" for split, n in made.rows.items()),
                "Split": made.split,
                "Fold": made.fold,
                "Notes": "; ".join(made.notes),
            }
        return facts

    def _training_facts(self, folder: RunFolder) -> Facts:
        train = self.config.train
        network = self.model.network
        facts: Facts = {
            "Network": f"{describe(network.layers)}, {network.activation}, {network.output} output",
            "Ensemble": train.members > 1 and f"the mean of {train.members} such networks",
            "Optimiser": f"{train.optimizer}, λ = {train.l2:g}",
            "Made with": self.made and f"thetalab {self.made.thetalab}",
        }
        if folder.training.exists():
            done = read_json(folder.training)
            facts["Training"] = f"{done['iterations']:,} iterations in {done['seconds']:.1f} s"
        if (folder / "gradcheck.json").exists():
            check = read_json(folder / "gradcheck.json")
            outcome = "passed" if check["passed"] else "failed"
            own = check["checks"]["configured"]["relative_difference"]
            facts["Gradient check"] = f"{outcome}: relative difference {own:.1e} for this network"
        return facts
