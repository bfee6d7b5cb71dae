"""What a report says of one run."""

from dataclasses import replace

import numpy as np

from thetalab.base.digests import digest
from thetalab.base.errors import InputError, listed
from thetalab.base.files import read_json
from thetalab.base.findings import PREFIXES, Finding
from thetalab.config.overrides import command_for, spell
from thetalab.evaluation.evaluate import main_metrics
from thetalab.model.model import load_model
from thetalab.network.parameters import describe
from thetalab.report.pictures import Picture, pictures_in
from thetalab.report.tables import class_table, last_split, penalty_note, score_table
from thetalab.runs.folder import LEARNING, PICTURES, TERMS, RunFolder
from thetalab.runs.provenance import Provenance
from thetalab.runs.records import run_name
from thetalab.runs.stored import Stored
from thetalab.tasks.metrics import METRICS, Scores

NAMED_CLASSES = 20

Facts = list[tuple[str, str]]


class RunSection:
    """A run's part of the page. It reads all that it needs at once, so the folder can be let go."""

    def __init__(self, run: Stored) -> None:
        folder = run.run
        if not (folder.metrics.exists() and folder.model.exists()):
            raise InputError(f"the run {run.handle} did not finish, and has no results")
        self.config = run.config
        self.model = load_model(folder.model)
        self.scores: Scores = read_json(folder.metrics)
        self.made = Provenance.read(folder.path)
        self.costs = folder.curves()["cost"]
        self.terms = dict(np.load(folder / TERMS)) if (folder / TERMS).exists() else {}
        self.metric = METRICS[main_metrics(self.model.task)[0]]
        self.name = run.title if run.title and not run.is_sweep else run_name(self.config)
        self.run_id = run.run_id
        self.command = command_for("run", [self.config.flat()])
        self.settings = {key: spell(value) for key, value in self.config.flat().items()}

        self.pictures = pictures_in(folder, PICTURES)
        if not self.model.task.labels and "confusion" in self.pictures:
            self.pictures["confusion"] = replace(
                self.pictures["confusion"], caption="The residuals"
            )
        self.sample = self.pictures.pop("sample", None)
        self.learning = [
            Picture.of(folder / name, f"Iteration {iteration}")
            for iteration, name in LEARNING.items()
            if iteration <= len(self.costs) and (folder / name).exists()
        ]

        split = last_split(self.scores)
        score = f"Its {split} {self.metric.name} is {self.metric.in_scores(self.scores[split])}."
        warnings = self.made.warnings if self.made else []
        self.verdict = folder.verdict() or [score]  # a sweep's trial has no verdict of its own
        about_data = [Finding("data", text, "warning").sentence() for text in warnings]
        caveats = {PREFIXES["warning"] + caveat for caveat in folder.caveats()}
        self.verdict += [line for line in about_data if line not in caveats]
        self.score_table = score_table(self.scores, self.model.task.is_rare)
        self.penalty_note = penalty_note(self.scores)
        self.class_table = class_table(folder)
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
        return digest(
            files, self.made.fold, self.made.held_out.get(split) or self.config.flat("data")
        )

    def _data_facts(self) -> Facts:
        schema = self.model.schema
        made = self.made
        facts = {
            "Source": self.config.data.source_name,
            "Examples": made and ", ".join(f"{n:,} {split}" for split, n in made.rows.items()),
            "Split": made and made.split,
            "Features": schema.describe(),
            "Label": schema.label_column if isinstance(schema.label_column, str) else None,
            "Classes": listed(self.model.task.names, NAMED_CLASSES),
            "Preprocessing": self.model.describe(),
            "Fold": made and made.fold,
            "Notes": made and "; ".join(made.notes),
        }
        return [(name, str(fact)) for name, fact in facts.items() if fact]

    def _training_facts(self, folder: RunFolder) -> Facts:
        train = self.config.train
        network = self.model.network
        facts = {
            "Network": f"{describe(network.layers)}, {network.activation}, {network.output} output",
            "Training": f"{train.optimizer}, λ = {train.l2:g}",
        }
        if len(self.model.networks) > 1:
            facts["Network"] += f"; the mean of {len(self.model.networks)} such networks"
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
