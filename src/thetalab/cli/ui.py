"""thetalab ui"""

import sys
from argparse import Namespace
from contextlib import suppress

from thetalab.tracking.location import is_served, runs_link
from thetalab.tracking.server import experiment_id, serving


def main(arguments: Namespace) -> int:
    if is_served():
        print("MLFLOW_TRACKING_URI names a server, which has its own UI:", file=sys.stderr)
        print(runs_link(experiment_id()))
        return 0
    print("Starting MLflow. Ctrl-C stops it.", file=sys.stderr)
    with suppress(KeyboardInterrupt), serving(arguments.port) as (experiment, server):
        print(runs_link(experiment), flush=True)
        return server.wait()
    return 0
