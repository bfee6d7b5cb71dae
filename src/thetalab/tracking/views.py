"""How runs look in MLflow's UI: descriptions, pictures, and the saved views that links open on.

Saved views have no public interface. This format is what the UI stores, and the browser tests hold
it. A UI that cannot read one shows its usual list.
"""

import re
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

from thetalab.tracking.record import RUN

HIDDEN_LAYER, LEARNING = "hidden_layer", "hidden_layer_by_iteration"
VERDICT_TAG = "verdict"
USUAL_AXES = ("model.hidden", "train.lambda", "train.max_iter")
HEADLINES = ("accuracy", "rmse", "log_loss")
IMAGES_TAG = {"mlflow.loggedImages": "True"}
REPORT = "report.html"
REPORT_TAB = f"artifacts/{REPORT}"
NAME, CREATED = "attributes.`Run Name`", "runDateAndNestInfo"  # columns that are always there
THUMBNAIL = 190  # pixels: three fit side by side in the narrowest card
LEADERS = 10  # the UI shows the pictures of no more runs at once
NAME_WIDTH = 18
"""The characters of a run's name that the UI shows in its narrowest list."""


def description(sentences: list[str], pages: dict[str, str]) -> str:
    """Markdown, as one paragraph, since the UI folds a description after four lines."""
    first, *rest = map(_plain, sentences)
    links = " · ".join(f"[{title}]({page})" for title, page in pages.items())
    return "  \n".join(filter(None, [f"**{first}**", links, " ".join(rest)]))


def _plain(text: str) -> str:
    """Users' text, with no markup left in it. Even an address does not become a link."""
    line = " ".join(text.split())
    return re.sub(r"[^\w ,.=%×λ()-]|_|(?<=www)\.", lambda match: f"&#{ord(match[0])};", line)


def charted(key: str, step: int, picture: Path) -> dict[str, Path | bytes]:
    """A picture and its thumbnail, under the names that `mlflow.log_image` would give them."""
    from PIL import Image

    with Image.open(picture) as image:
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        image.save(small := BytesIO(), "PNG", compress_level=1)
    stem = f"images/{key}+step+{step}+timestamp+0+{step}"
    return {f"{stem}.png": picture, f"{stem}+compressed.png": small.getvalue()}


def runs_view() -> dict[str, Any]:
    """A whole experiment, the newest first. The UI leaves out the scores that no run has."""
    scores = [f"{split}_{name}" for split in ("validation", "test") for name in HEADLINES]
    return _view(_columns("metrics", [*scores, *USUAL_AXES]), scores[: len(HEADLINES)], True)


def sweep_view(
    numbers: list[str], words: list[str], scores: list[str], lower_is_better: bool
) -> dict[str, Any]:
    """A sweep's trials, in the order of the first of the `scores`."""
    columns = [*_columns("metrics", [*scores[:1], *numbers]), *_columns("params", words)]
    columns += _columns("tags", [VERDICT_TAG])
    return _view([*columns, *_columns("metrics", scores[1:])], scores[:1], False) | {
        "searchFilter": f"tags.`mlflow.parentRunId` = '{RUN}'",
        "orderByKey": columns[0],
        "orderByAsc": lower_is_better,
    }


def leaders_key(parent: str) -> str:
    return f"{parent}-best"


def leaders_view(sweep: dict[str, Any], run_ids: list[str]) -> dict[str, Any]:
    """The best trials, in reverse, since the UI lays out pictures from the last run on."""
    return sweep | {
        "searchFilter": f"attributes.run_id IN ({', '.join(map(repr, run_ids))})",
        "orderByAsc": not sweep["orderByAsc"],
        "runListHidden": True,  # the charts name their runs
    }


def _columns(kind: str, names: Iterable[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _view(columns: list[str], scores: list[str], has_snapshots: bool) -> dict[str, Any]:
    """A whole run has snapshots of its hidden layer as it learns. A sweep's trial has none."""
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
        "columnOrder": [NAME, CREATED, *columns],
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
