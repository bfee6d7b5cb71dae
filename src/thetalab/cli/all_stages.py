"""The pipeline in one process, without DVC."""

import time
from itertools import count
from pathlib import Path

from thetalab.base.paths import outputs
from thetalab.cli.console import printable
from thetalab.cli.progress import training_bar
from thetalab.cli.tables import print_metrics
from thetalab.config.sections import Config
from thetalab.runs.results import Results
from thetalab.runs.shared_data import shared_data
from thetalab.stages.evaluate import evaluate
from thetalab.stages.gradcheck import gradcheck
from thetalab.stages.prepare import draw_data
from thetalab.stages.track import track
from thetalab.stages.train import train
from thetalab.tracking.standby import Standby


def run_all(config: Config, folder: Path | None, standby: Standby | None = None) -> None:
    data = shared_data(config)
    with Results(folder or _new_folder(), data).writing() as results:
        gradcheck(config, results)
        with training_bar(config.train.max_iter) as show:
            train(config, results, show)
        draw_data(config, results)
        print_metrics(evaluate(config, results))
        print(f"Results: {printable(str(results.folder))}", flush=True)
        track(config, results, standby)


def _new_folder() -> Path:
    name = time.strftime("%Y-%m-%d_%H-%M-%S")
    outputs().mkdir(exist_ok=True)
    for n in count(1):
        folder = outputs() / (name if n == 1 else f"{name}_{n}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder
