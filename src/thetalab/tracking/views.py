"""How runs look in MLflow's UI: descriptions, pictures, and the saved views that links open on.

Saved views have no public interface. This format is what the UI stores, and the browser tests hold
it. A UI that cannot read one shows its usual list.
"""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

from thetalab.tracking.record import RUN, View

# The names under which the UI charts pictures.
HIDDEN_LAYER = "hidden_layer"
LEARNING = "hidden_layer_by_iteration"

VERDICT_TAG = "verdict"
USUAL_AXES = ("model.hidden", "train.lambda", "train.max_iter")
HEADLINES = ("accuracy", "rmse", "log_loss")
IMAGES_TAG = {"mlflow.loggedImages": "True"}
REPORT = "report.html"
REPORT_TAB = f"artifacts/{REPORT}"

CREATED = "runDateAndNestInfo"  # the column that shows a run's status and age

THUMBNAIL = 190  # pixels: three fit side by side in the narrowest card
LEADERS = 10  # the UI shows the pictures of no more runs at once
NAME_WIDTH = 18
"""The characters of a run's name that the UI shows in its narrowest list."""


def description(sentences: list[str], pages: dict[str, str]) -> str:
    """Write sentences and links as Markdown. It is one paragraph, since the UI folds up more."""
    first, *rest = map(_plain, sentences)
    links = " · ".join(f"[{title}]({page})" for title, page in pages.items())
    return "  \n".join(filter(None, [f"**{first}**", links, " ".join(rest)]))


def _plain(text: str) -> str:
    """Escape a user's text, so that none of it is markup and no address becomes a link."""
    line = " ".join(text.split())
    return re.sub(r"[^\w ,.=%×λ()-]|_|(?<=www)\.", lambda match: f"&#{ord(match[0])};", line)


def charted(key: str, step: int, picture: Path) -> dict[str, Path | bytes]:
    """Give a picture and its thumbnail the file names that `mlflow.log_image` would."""
    from PIL import Image

    small = BytesIO()
    with Image.open(picture) as image:
        image.thumbnail((THUMBNAIL, THUMBNAIL), reducing_gap=1)
        image.save(small, "PNG", compress_level=1)
    stem = f"images/{key}+step+{step}+timestamp+0+{step}"
    return {f"{stem}.png": picture, f"{stem}+compressed.png": small.getvalue()}


def runs_view() -> View:
    """List a whole experiment, the newest run first. The UI drops the scores that no run has."""
    scores = [f"{split}_{name}" for split in ("validation", "test") for name in HEADLINES]
    columns = [f"metrics.`{name}`" for name in (*scores, *USUAL_AXES)]
    return _view(columns, scores[: len(HEADLINES)], has_snapshots=True)


def sweep_view(axes: dict[str, bool], metric: str, lower_is_better: bool) -> View:
    """List a sweep's trials, the best first. `axes` tells which keys' values are numbers."""
    score = f"validation_{metric}"
    columns = [
        f"metrics.`{score}`",
        *(f"{'metrics' if is_number else 'params'}.`{key}`" for key, is_number in axes.items()),
        f"tags.`{VERDICT_TAG}`",
        f"metrics.`train_{metric}`",
    ]
    return _view(columns, [score], has_snapshots=False) | {
        "searchFilter": f"tags.`mlflow.parentRunId` = '{RUN}'",
        "orderByKey": columns[0],
        "orderByAsc": lower_is_better,
    }


def leaders_key(parent: str) -> str:
    """Return the key of the view of a sweep's best trials."""
    return f"{parent}-best"


def leaders_view(sweep: View, run_ids: list[str]) -> View:
    """List the best trials in reverse, since the UI lays out pictures from the last run on."""
    return sweep | {
        "searchFilter": f"attributes.run_id IN ({', '.join(map(repr, run_ids))})",
        "orderByAsc": not sweep["orderByAsc"],
        "runListHidden": True,  # the charts name their runs
    }


def _view(columns: list[str], scores: list[str], has_snapshots: bool) -> View:
    """Lay out the columns and the charts. A sweep's trials have no snapshots to chart."""
    picture = {"type": "IMAGE", "showRunParams": False}
    cards: dict[str, list[dict[str, Any]]] = {
        "Hidden layers": [picture | {"imageKeys": [HIDDEN_LAYER], "step": 0}],
        "Learning": [
            {"type": "LINE", "metricKey": "cost", "xAxisKey": "step", "scaleType": "log"},
            *([picture | {"imageKeys": [LEARNING], "step": 1}] if has_snapshots else []),
        ],
        "Scores": [{"type": "BAR", "metricKey": name} for name in scores],
    }
    return {
        "selectedColumns": columns,
        "columnOrder": ["attributes.`Run Name`", CREATED, *columns],
        "columnWidths": {CREATED: 44}  # just the status's icon
        | {column: 24 + 7 * max(10, len(column.split("`")[1])) for column in columns},
        "compareRunSections": [
            {"uuid": name, "name": name, "display": True, "isReordered": True, "columns": 1}
            | {"cardHeight": 600 if name == "Hidden layers" else 370}  # two rows, or one
            for name in cards
        ],
        "compareRunCharts": [
            card | {"uuid": f"{name}-{n}", "metricSectionId": name, "runsCountToCompare": 10}
            for name in cards
            for n, card in enumerate(cards[name])
        ],
        "isAccordionReordered": True,
    }
