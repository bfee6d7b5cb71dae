"""DVC's evaluate stage."""

import sys

sys.path.insert(0, "src")  # a queued experiment must run its own copy of the source

from thetalab.cli.stage import dvc_stage
from thetalab.cli.tables import print_metrics
from thetalab.stages.evaluate import evaluate

with dvc_stage() as (config, results):
    print_metrics(evaluate(config, results))
