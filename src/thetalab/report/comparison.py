"""What a report says of several runs: their ranking, with the paired intervals of a sweep."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from thetalab.base.findings import Finding
from thetalab.figures.sweeps import Curve, draw_cost_curves
from thetalab.report.pictures import Picture
from thetalab.report.run import RunSection
from thetalab.report.tables import STANDING, Cell, Table, show_difference, standing_cells
from thetalab.runs.records import MAX_WORDS, short_name
from thetalab.tasks.intervals import Difference, Repeats, gap
from thetalab.tasks.metrics import Answers

SPLITS = ("validation", "test", "train")
"""Runs are ranked on the first of these that they share. The test split is best kept for last."""


class Comparison:
    """Several runs. If a split holds the same rows in all of them, the best on it comes first."""

    def __init__(self, runs: Sequence[RunSection]) -> None:
        self.runs = list(runs)
        self._metric = runs[0].metric
        self._keys = [key for key in runs[0].settings if len({r.settings[key] for r in runs}) > 1]
        self._tell_apart()
        scored = [s for s in SPLITS if all(run.score(s) is not None for run in runs)]
        self._split = next(filter(self._is_shared, scored[:-1] or scored), None)
        self._behind: list[Difference] = []
        if split := self._split:
            self.runs.sort(key=lambda run: -self._metric.sign * (run.score(split) or 0))
            if all(split in run.terms for run in runs):
                self._behind = self._differences(split)

    def verdict(self) -> list[Finding]:
        """Say which run is best, and whether its lead over the next may be chance."""
        if not self._split:
            message = "These runs were not scored on the same rows, so they are not ranked."
            advice = "`thetalab compare OLD NEW` scores two models on rows that neither has seen."
            return [Finding("unranked", message), Finding("advice", advice)]
        best, second, *_ = self.runs
        score = self._metric.in_scores(best.scores[self._split])
        findings = [
            Finding("best", f"Best: {best.name}"),
            Finding("score", f"Its {self._split} {self._metric.name} is {score}."),
        ]
        if not self._behind:
            message = "A small lead may be chance: not every run kept its scores on held-out rows."
            return [*findings, Finding("unpaired", message)]
        lead = f"It leads {second.name} by {show_difference(self._metric, *self._behind[1])}"
        if any(not behind.low > 0 for behind in self._behind[1:]):
            return [*findings, Finding("too_close", f"{lead}. The ranking is too close to call.")]
        return [*findings, Finding("ahead", f"{lead}, and is clearly ahead on the same rows.")]

    def table(self) -> Table:
        """Give each run a row, with its scores, its standing, and the settings that differ."""
        scores = dict.fromkeys((s, r.metric) for r in self.runs for s in SPLITS if s in r.scores)
        rows = []
        for place, run in enumerate(self.runs):
            cells = [Cell(run.name)]
            for split, metric in scores:
                own = run.scores.get(split, {})
                cells.append(Cell(metric.in_scores(own), own.get(metric.name)))
            if self._behind:
                behind = self._behind[place]
                cells += standing_cells(self._metric, place + 1, behind, not behind.low > 0)
            rows.append(cells + [Cell.of(run.settings[key]) for key in self._keys])
        header = ["run", *(f"{split} {metric.name}" for split, metric in scores)]
        header += STANDING if self._behind else ()
        return Table(header + self._keys, rows, is_ranking=bool(self._split))

    def curves(self) -> Picture:
        """Draw all the runs' training costs in one chart."""
        with TemporaryDirectory() as temporary:
            path = Path(temporary, "cost.png")
            draw_cost_curves(
                path, [Curve(run.name, run.costs, run.model.task) for run in self.runs]
            )
            return Picture.of(path)

    def hidden_layers(self) -> list[Picture]:
        drawn = (run for run in self.runs if "hidden_layer" in run.pictures)
        return [Picture(run.name, run.pictures["hidden_layer"].address) for run in drawn]

    def _tell_apart(self) -> None:
        """Where runs have the same name, add the settings that differ, or else a number."""
        names = [run.name for run in self.runs]
        for place, run in enumerate(self.runs, start=1):
            if names.count(run.name) > 1:
                differing = {key: run.settings[key] for key in self._keys[:MAX_WORDS]}
                run.name += f" {short_name(differing) or f'({place})'}"

    def _is_shared(self, split: str) -> bool:
        return len({(run.held_out(split), run.metric) for run in self.runs}) == 1

    def _differences(self, split: str) -> list[Difference]:
        """Measure each run against the best one, row by row."""
        # A run keeps only each row's term of the metric, which is all that the paired test needs.
        metric = replace(self._metric, terms=lambda answers: answers.costs)
        clusters = self.runs[0].terms[f"{split}_clusters"]

        def repeats(run: RunSection) -> Repeats:
            return {
                (0, 0): Answers(
                    clusters, clusters, math.nan, costs=run.terms[split], units=clusters
                )
            }

        return [
            gap(metric, repeats(run), repeats(self.runs[0]), len(self.runs)) for run in self.runs
        ]
