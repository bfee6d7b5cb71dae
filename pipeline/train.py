"""Train the network on the prepared data."""

import thetalab as tl

with tl.stage() as (config, results):
    data = tl.load_prepared(results)
    fitted = tl.fit(config, data, live=results)
    fitted.save(results)
