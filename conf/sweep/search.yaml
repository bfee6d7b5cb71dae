# Optuna chooses `sweep.trials` settings.
axes:
  - model.hidden=tag(log, int(interval(10, 200)))
  - train.lambda=tag(log, interval(0.01, 10))
  - train.optimizer=lbfgs
