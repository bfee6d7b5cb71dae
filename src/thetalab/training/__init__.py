"""Training: a network's objective, joined to an optimiser as the `train.` options ask.

From the outside in:
- `train` loops over the iterations. `members` holds each network of an ensemble.
- `options` lists the options. `optimizers` starts the optimiser that they name.
- `curvature` is the preconditioner of L-BFGS.
- `batches` gives SGD and Adam their mini-batches. `surrogate` transforms those, with the help of
  `distortions`, `components` and `linear_path`.
- `memory` and `gradient_check` are the checks that come before a training.
"""
