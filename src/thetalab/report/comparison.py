"""What a report says of several runs: their ranking, with the paired intervals of a sweep."""

import math
from collections.abc import Sequence
from dataclasses import replace

from thetalab.base.findings import Finding
from thetalab.figures.canvas import png_of
from thetalab.figures.scores import draw_curves
from thetalab.report.pictures import CAPTIONS, Pictures, embedded
from thetalab.report.run import RunSection
from thetalab.report.tables import Row, show_difference, standing
from thetalab.runs.records import MAX_WORDS, short_name
from thetalab.tasks.intervals import Difference, Repeats, gap
from thetalab.tasks.metrics import COST, Answers

SPLITS = ("validation", "test", "train")
"""Runs are ranked on the first of these that they share. The test split is best kept for last."""


class Comparison:
    """Several runs. If a split holds the same rows in all of them, the best on it comes first."""

    def __init__(self, runs: Sequence[RunSection]) -> None:
        self.runs = list(runs)
        self._metric = runs[0].metric
        self._keys = [key for key in runs[0].settings if len({r.settings[key] for r in runs}) > 1]
        self._tell_apart()
        # Training rows count only if there are no others.
        scored = [s for s in SPLITS if all(run.score(s) is not None for run in runs)]
        self.split = next(filter(self._is_shared, scored[:-1] or scored), "")
        """The split that they are ranked on, if any."""
        if self.split:
            self.runs.sort(key=lambda run: -self._metric.sign * (run.score(self.split) or 0))
        self._behind = self._differences() if all(self.split in run.terms for run in runs) else []

    def verdict(self) -> list[Finding]:
        """Say which run is best, and whether its lead over the next may be chance."""
        if not self.split:
            message = "These runs were not scored on the same rows, so they are not ranked."
            advice = "`thetalab compare OLD NEW` scores two models on rows that neither has seen."
            return [Finding("unranked", message), Finding("advice", advice)]
        best = self.runs[0]
        score = self._metric.in_scores(best.scores[self.split])
        return [
            Finding("best", f"Best: {best.name}"),
            Finding("score", f"Its {self.split} {self._metric.name} is {score}."),
            self._lead(),
        ]

    def table(self) -> list[Row]:
        """Give each run a row, with its scores, its standing, and the settings that differ."""
        scores = [(split, r.metric) for r in self.runs for split in SPLITS if split in r.scores]
        table = []
        for place, run in enumerate(self.runs):
            row = {"run": run.name}
            for split, metric in scores:
                row[f"{split} {metric.name}"] = metric.in_scores(run.scores.get(split, {}))
            if self._behind:
                behind = self._behind[place]
                row |= standing(self._metric, place + 1, behind, not behind.low > 0)
            table.append(row | {key: run.settings[key] for key in self._keys})
        return table

    def curves(self) -> Pictures:
        """Draw all the runs' training costs in one chart."""
        curves = {run.name: run.costs for run in self.runs}
        return {CAPTIONS["cost"]: embedded(png_of(draw_curves(None, curves)))}

    def hidden_layers(self) -> Pictures:
        """Return each run's hidden layer, with the run's name as its caption."""
        caption = CAPTIONS["hidden_layer"]
        return {run.name: run.pictures[caption] for run in self.runs if caption in run.pictures}

    def _lead(self) -> Finding:
        """Say how far the best run is ahead of the second, and whether it is ahead of all."""
        if not self._behind:
            message = "A small lead may be chance: not every run kept its scores on held-out rows."
            return Finding("unpaired", message)
        lead = f"It leads {self.runs[1].name} by {show_difference(self._metric, *self._behind[1])}"
        if all(behind.low > 0 for behind in self._behind[1:]):
            return Finding("ahead", f"{lead}, and is clearly ahead on the same rows.")
        return Finding("too_close", f"{lead}. The ranking is too close to call.")

    def _tell_apart(self) -> None:
        """Where runs have the same name, add the settings that differ, or else a number."""
        names = [run.name for run in self.runs]
        for place, run in enumerate(self.runs, start=1):
            if names.count(run.name) > 1:
                differing = {key: run.settings[key] for key in self._keys[:MAX_WORDS]}
                run.name += f" {short_name(differing) or f'({place})'}"

    def _is_shared(self, split: str) -> bool:
        """Tell whether all the runs were scored on the same rows of a split, by the same metric."""
        return len({(run.held_out(split), run.metric) for run in self.runs}) == 1

    def _differences(self) -> list[Difference]:
        """Measure each run against the best one, row by row."""
        # A run keeps only each row's term of the metric. The paired test needs no more than those
        # and the rows' clusters, so the terms travel as costs, and the other fields are fillers.
        metric = replace(self._metric, terms=COST.terms)
        clusters = self.runs[0].terms[f"{self.split}_clusters"]
        blank = Answers(clusters, clusters, math.nan, units=clusters)
        each: list[Repeats] = [
            {(0, 0): replace(blank, costs=run.terms[self.split])} for run in self.runs
        ]
        return [gap(metric, repeats, each[0], len(each)) for repeats in each]
