stages:
  prepare:
    cmd: python pipeline/prepare.py
    params:
      - data
    deps:
      - data  # keep your files in this folder, or list them here
      - pipeline/prepare.py
      - src/thetalab/base
      - src/thetalab/config
      - src/thetalab/data
      - src/thetalab/network/examples.py
      - src/thetalab/runs
    outs:
      - results/data

  gradcheck:
    cmd: python pipeline/gradcheck.py
    params:
      - data
      - model
      - train
    deps:
      - results/data
      - pipeline/gradcheck.py
      - pipeline/plugins.py
      - src/thetalab/base
      - src/thetalab/config
      - src/thetalab/data
      - src/thetalab/features
      - src/thetalab/model
      - src/thetalab/network
      - src/thetalab/optimize
      - src/thetalab/runs
      - src/thetalab/tasks
      - src/thetalab/training
    outs:
      - results/gradcheck.json

  train:
    cmd: python pipeline/train.py
    params:
      - data
      - model
      - train
    deps:
      - results/data
      - results/gradcheck.json
      - pipeline/train.py
      - pipeline/plugins.py
      - src/thetalab/base
      - src/thetalab/config
      - src/thetalab/data
      - src/thetalab/features
      - src/thetalab/model
      - src/thetalab/network
      - src/thetalab/optimize
      - src/thetalab/runs
      - src/thetalab/tasks
      - src/thetalab/training
    outs:
      - results/model.npz
      - results/costs.csv
      - results/snapshots.npz
      - results/training.json

  evaluate:
    cmd: python pipeline/evaluate.py
    params:
      - data
      - model
      - train
    deps:
      - results/data
      - results/model.npz
      - results/costs.csv
      - results/snapshots.npz
      - results/training.json
      - pipeline/evaluate.py
      - pipeline/plugins.py
      - src/thetalab/base
      - src/thetalab/config
      - src/thetalab/data
      - src/thetalab/evaluation
      - src/thetalab/features
      - src/thetalab/figures
      - src/thetalab/model
      - src/thetalab/network
      - src/thetalab/optimize
      - src/thetalab/runs
      - src/thetalab/tasks
      - src/thetalab/training
    metrics:
      - results/summary.json
    outs:
      - results/config.yaml
      - results/figures/confusion.png
      - results/figures/cost.png
      - results/figures/diagnostics
      - results/figures/hidden_layer.png
      - results/figures/learning
      - results/figures/mistakes.png
      - results/figures/sample.png
      - results/importance.csv
      - results/metrics.json
      - results/mistakes.csv
      - results/origin.json
      - results/per_class.csv
      - results/predictions.csv
      - results/terms.npz
      - results/verdict.txt

  track:
    cmd: python pipeline/track.py
    params:
      - params.yaml:  # the whole file, since your own sections are logged too
    deps:
      - results/gradcheck.json
      - results/model.npz
      - results/metrics.json
      - results/origin.json
      - results/figures
      - pipeline/track.py
      - src/thetalab/report
      - src/thetalab/stages
      - src/thetalab/tracking
    outs:
      # DVC never restores this from its cache, so each clone logs the run in its own store.
      - results/tracked.txt:
          cache: false
          persist: true

  # A sweep of `sweep.axes`. It feeds no other stage: `thetalab sweep --adopt` takes its winner.
  tune:
    cmd: python pipeline/tune.py
    params:
      - data
      - model
      - train
      - sweep
    deps:
      - data
      - conf
      - pipeline/tune.py
      - pipeline/plugins.py
      - src/thetalab
    outs:
      - results/tune

metrics:
  - results/tune/summary.json

plots:
  - results/costs.csv: {x: iteration, y: cost, title: Cost J}
  - results/figures/hidden_layer.png
  - results/figures/confusion.png
  - results/figures/mistakes.png
