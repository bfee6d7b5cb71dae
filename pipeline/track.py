"""Log the results to MLflow, as one run."""

import thetalab as tl

with tl.stage() as (config, results):
    data = tl.load_prepared(results)
    key = tl.track(config, data, results, metrics=tl.own_metrics())
    (results / "tracked.txt").write_text(f"{key}\n")
