"""Scoring a trained model, and saving all that there is to say about it."""

from dataclasses import dataclass

from thetalab.base.arrays import Array
from thetalab.base.csv_files import csv_text
from thetalab.base.digests import digest
from thetalab.base.files import write_arrays, write_json, write_text
from thetalab.base.findings import Finding
from thetalab.config.schema import Config
from thetalab.evaluation.linear import add_linear_scores, has_linear_rival
from thetalab.evaluation.predictions import write_per_class, write_predictions
from thetalab.evaluation.scores import Parts, score
from thetalab.evaluation.verdict import verdict
from thetalab.figures import run as figures
from thetalab.figures.scores import draw_bars
from thetalab.model.model import Model
from thetalab.model.scoring import permutation_importance
from thetalab.runs.fitted import Fitted
from thetalab.runs.fitting import rows_for, unseen_rows
from thetalab.runs.folder import TERMS, RunFolder
from thetalab.runs.prepared import Prepared
from thetalab.runs.provenance import Provenance
from thetalab.tasks.metrics import METRICS, Answers, Scores
from thetalab.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's `scores` and `answers` on each split, and the `verdict` that they lead to."""

    config: Config
    data: Prepared
    fitted: Fitted
    parts: Parts
    scores: Scores
    answers: dict[str, Answers]
    verdict: list[Finding]

    @property
    def model(self) -> Model:
        """The model that was scored. After a refit, the saved model is another one."""
        return self.fitted.model.scored or self.fitted.model

    def save(self, results: RunFolder) -> None:
        """Write the scores, tables and pictures into the folder that holds the model."""
        write_json(results.metrics, self.scores)
        write_json(results / "summary.json", self._summary())
        write_text(results / "verdict.txt", "".join(f"{f.sentence()}\n" for f in self.verdict))
        write_terms(results, self.model.task, self.answers)
        write_per_class(results, self.model, self.answers)
        write_predictions(results, self.model, self.data.dataset, self.parts, self.answers)
        # Looking at mistakes shapes the next choice of settings, so the test split comes last.
        split = next(name for name in ("validation", "test", "train") if name in self.parts)
        self._draw(results, split)
        self._write_importances(results, split)
        origin = Provenance.of(self.config, self.data.about, model=digest(results.model))
        write_text(results / origin.NAME, origin.text())
        write_text(results.config, self.config.yaml())

    def _summary(self) -> Scores:
        """Return the few scores that DVC shows in its tables."""
        task = self.model.task
        summary = Scores()
        for split, scores in self.scores.items():
            names = (task.headline, "cost") if split == "train" else main_metrics(task)
            summary[split] = {name: scores[name] for name in names if name in scores}
        return summary

    def _draw(self, results: RunFolder, split: str) -> None:
        folder = results.figures
        fitted = self.fitted
        dataset = self.data.dataset
        train = self.parts["train"]
        for name in ("diagnostics", "learning"):  # DVC warns of an output folder that is empty
            write_text(folder / name / ".keep", "")
        figures.draw_sample(folder / "sample.png", self.model, dataset, train)
        curves = fitted.curves["cost"], fitted.curves["validation_cost"]
        figures.draw_training(folder, fitted.model, *curves, fitted.snapshots)
        figures.draw_answers(
            folder, self.model, dataset, self.parts[split], self.answers[split], split
        )
        distortions = folder / "diagnostics/distortions.png"
        figures.draw_distortions(distortions, self.model, dataset, train, self.config.train)

    def _write_importances(self, results: RunFolder, split: str) -> None:
        """Write and draw how much worse the model does when each column is shuffled."""
        model = self.model
        rises: dict[str, Array] = {}
        if not model.schema.image:
            examples = model.examples(self.data.dataset, self.parts[split], self.config.train.dtype)
            rises = permutation_importance(model, examples)
            title = f"How much each column matters, on the {split} split"
            label = f"rise in {model.task.loss} when the column is shuffled"
            draw_bars(results.figures / "diagnostics/importance.png", rises, title, label)
        ranked = sorted(rises, key=lambda column: -rises[column].mean())
        rows = [(column, rises[column].mean(), rises[column].std()) for column in ranked]
        write_text(results / "importance.csv", csv_text([("column", "importance", "std"), *rows]))


def evaluate(config: Config, data: Prepared, fitted: Fitted) -> Evaluation:
    """Score the model on each split, and say what the scores mean.

    Args:
        config: The settings, as `stage` gives them.
        data: The prepared data.
        fitted: The trained model. It is refused if it was made with other settings or data.

    Returns:
        The `scores`, by split and metric, and the `verdict`. Its method `save` writes them, with
        the tables of answers and the pictures.

    Example:
        >>> with tl.stage() as (config, results):
        ...     data = tl.load_prepared(results)
        ...     evaluation = tl.evaluate(config, data, tl.load_fitted(results))
        >>> print(evaluation.scores["test"]["accuracy"] > 0.9)
        True
    """
    fitted.require_made_from(config, data)
    model = fitted.model.scored or fitted.model
    rows = rows_for(config, data)
    parts = {"train": rows.train}
    left_out = {}
    for split, held_out in {"validation": rows.validation, "test": data.splits.test}.items():
        unseen = unseen_rows(model, data, held_out)
        left_out[split] = len(held_out) - len(unseen)
        if len(unseen):
            parts[split] = unseen
    scores, answers = score(model, config, data, parts, with_intervals=True)
    if has_linear_rival(config, data):
        add_linear_scores(scores, answers, config, data, parts)
    findings = verdict(config, data, fitted, scores, answers, left_out)
    return Evaluation(config, data, fitted, parts, scores, answers, findings)


def write_terms(results: RunFolder, task: Task, answers: dict[str, Answers]) -> None:
    """Write each held-out row's term of the main metric, so that a report can pair two runs.

    A term says whether the row was right, or how large its loss was. It holds no label or feature.
    """
    terms = METRICS[main_metrics(task)[0]].terms
    assert terms
    arrays = {}
    for split in sorted(answers.keys() - {"train"}):
        arrays[split] = terms(answers[split])
        arrays[f"{split}_clusters"] = answers[split].units
    write_arrays(results / TERMS, arrays)


def main_metrics(task: Task) -> tuple[str, ...]:
    """Name the few metrics that a run prints and DVC shows, with any that the user registered."""
    return (*_usual_metrics(task), *filter(METRICS.code_of, METRICS))


def _usual_metrics(task: Task) -> tuple[str, ...]:
    if not task.labels:
        return ("rmse", "r2", "cost")
    if not task.is_rare:
        return ("accuracy", "cost")
    if task.units == 2:
        return ("log_loss", "auc", "recall", "precision")
    return ("log_loss", "balanced_accuracy")
