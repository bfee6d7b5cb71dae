"""A report's sections, and the page that they fill in.

Jinja escapes every value, so users' text stays text.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

from thetalab import __version__
from thetalab.base.errors import InputError
from thetalab.report.comparison import Comparison
from thetalab.report.pictures import pictures_in
from thetalab.report.run import RunSection
from thetalab.report.tables import failure_table, leaderboard
from thetalab.runs.folder import CHARTS, RunFolder
from thetalab.runs.provenance import SweepNotes
from thetalab.runs.records import data_name
from thetalab.runs.stored import Stored
from thetalab.tasks.metrics import METRICS


class SweepSection:
    """A sweep's part of the page, which ends with its winner's."""

    def __init__(self, sweep: Stored) -> None:
        notes = SweepNotes.read(sweep.folder.path) or SweepNotes()
        self.winner = RunSection(sweep)
        self.name = sweep.title or notes.name
        self.command = notes.command
        self.verdict = notes.verdict or [f"Best: {self.winner.name}", *self.winner.verdict]
        self.pictures = pictures_in(sweep.folder, CHARTS)
        self.table = leaderboard(sweep.folder, METRICS.get(notes.metric, self.winner.metric))
        self.failures = failure_table(sweep.folder)


Section = RunSection | SweepSection


def section(found: Stored) -> Section:
    """Read a stored run or sweep into its section."""
    try:
        return SweepSection(found) if found.is_sweep else RunSection(found)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, BadZipFile) as error:
        raise InputError(f"the results of {found.handle} are damaged ({error!r})") from None


def report_of(folder: RunFolder) -> str:
    """Return one folder's report, laid out for the small frame in which MLflow shows a file."""
    return report([section(Stored(folder, str(folder.path)))], compact=True)


def report(sections: Sequence[Section], compact: bool = False) -> str:
    """Return the HTML page of these sections. Several runs are first compared with each other."""
    from jinja2 import Environment, StrictUndefined

    sweeps = [each for each in sections if isinstance(each, SweepSection)]
    runs = [each for each in sections if isinstance(each, RunSection)]
    every = [*runs, *(sweep.winner for sweep in sweeps)]
    data = ", ".join(dict.fromkeys(data_name(run.config) for run in every))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = jinja.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    comparison = Comparison(runs) if len(runs) > 1 else None
    return template.render(
        title=f"Results on {data}",
        date=time.strftime("%Y-%m-%d"),
        version=__version__,
        compact=compact,
        sweeps=sweeps,
        comparison=comparison,
        runs=comparison.runs if comparison else runs,
    )
