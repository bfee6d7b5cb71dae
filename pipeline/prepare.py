"""Read the data, and split it into training, validation and test rows."""

import thetalab as tl

with tl.stage() as (config, results):
    data = tl.prepare(config)
    data.save(results)
