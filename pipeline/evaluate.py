"""Score the model on each split, and draw it."""

import thetalab as tl

with tl.stage() as (config, results):
    data = tl.load_prepared(results)
    fitted = tl.load_fitted(results)
    evaluation = tl.evaluate(config, data, fitted)
    evaluation.save(results)
    tl.print_scores(evaluation)
