"""Check backpropagation against numerical differences. If it is wrong, nothing is trained."""

import thetalab as tl

with tl.stage() as (config, results):
    data = tl.load_prepared(results)
    check = tl.gradcheck(config, data)
    check.save(results)
    check.require_pass()
