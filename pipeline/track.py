"""DVC's track stage."""

import sys

sys.path.insert(0, "src")  # a queued experiment must run its own copy of the source

from thetalab.cli.stage import dvc_stage
from thetalab.stages.track import track

with dvc_stage() as (config, results):
    track(config, results)
