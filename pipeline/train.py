"""DVC's train stage."""

import sys

sys.path.insert(0, "src")  # a queued experiment must run its own copy of the source

from thetalab.cli.progress import training_bar
from thetalab.cli.stage import dvc_stage
from thetalab.stages.train import train

with dvc_stage() as (config, results), training_bar(config.train.max_iter) as show:
    train(config, results, show)
