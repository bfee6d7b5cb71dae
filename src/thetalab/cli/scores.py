"""What a run prints when it ends."""

import re

from thetalab.base.errors import log
from thetalab.cli.console import print_table, say
from thetalab.evaluation.evaluate import Evaluation, main_metrics
from thetalab.report.tables import penalty_note, score_table
from thetalab.tasks.metrics import Scores

AFFIXES = re.compile("^linear_|_(low|high)$")
"""What a metric's name has added to it, for the linear model and for the ends of an interval."""


def print_scores(evaluation: Evaluation) -> None:
    """Print the verdict, and a short table of scores. metrics.json has the other metrics.

    Args:
        evaluation: The result of `evaluate`.

    Example:
        >>> with tl.stage() as (config, results):
        ...     data = tl.load_prepared(results)
        ...     tl.print_scores(tl.evaluate(config, data, tl.load_fitted(results)))
        <BLANKLINE>
        The test accuracy is 93...
    """
    say("")
    for finding in evaluation.verdict:
        if finding.severity == "note":
            say(finding.message)
        else:
            log.warning("%s", finding.message)
    say("")
    task = evaluation.model.task
    shown = main_metrics(task)
    scores = Scores()
    for split, each in evaluation.scores.items():
        scores[split] = {name: each[name] for name in each if AFFIXES.sub("", name) in shown}
    print_table(score_table(scores, task.is_rare))
    note = penalty_note(evaluation.scores)
    if note and "cost" in shown:
        say(note)
    say("")
