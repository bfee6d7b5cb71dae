stages:
  # Notices changes to the files that parameters name. Its outputs change only when they do.
  inputs:
    cmd: python pipeline/inputs.py
    always_changed: true
    outs:
      - results/inputs/data.json
      - results/inputs/weights.json

  prepare:
    cmd: python pipeline/prepare.py
    params: [data, train.dtype]
    deps:
      - results/inputs/data.json
      - pipeline/prepare.py
      - src/thetalab/cli/console.py
      - src/thetalab/cli/stage.py
      - src/thetalab/config.py
      - src/thetalab/data
      - src/thetalab/errors.py
      - src/thetalab/figures/canvas.py
      - src/thetalab/figures/examples.py
      - src/thetalab/figures/grids.py
      - src/thetalab/figures/weights.py
      - src/thetalab/files.py
      - src/thetalab/network/examples.py
      - src/thetalab/network/parameters.py
      - src/thetalab/project.py
      - src/thetalab/settings.py
      - src/thetalab/stages/prepare.py
      - src/thetalab/stages/results.py
    outs:
      - results/data
      - results/figures/sample.png

  gradcheck:
    cmd: python pipeline/gradcheck.py
    params: [model]
    deps:
      - results/data/dataset.json
      - pipeline/gradcheck.py
      - src/thetalab/cli/console.py
      - src/thetalab/cli/stage.py
      - src/thetalab/config.py
      - src/thetalab/data/images.py
      - src/thetalab/data/prepared.py
      - src/thetalab/data/schema.py
      - src/thetalab/data/splits.py
      - src/thetalab/errors.py
      - src/thetalab/files.py
      - src/thetalab/network
      - src/thetalab/project.py
      - src/thetalab/settings.py
      - src/thetalab/stages/gradcheck.py
      - src/thetalab/stages/problem.py
      - src/thetalab/stages/results.py
    outs:
      - results/gradcheck.json

  train:
    cmd: python pipeline/train.py
    params: [model, train]
    deps:
      - results/data
      - results/gradcheck.json
      - results/inputs/weights.json
      - pipeline/train.py
      - src/thetalab/cli/console.py
      - src/thetalab/cli/progress.py
      - src/thetalab/cli/stage.py
      - src/thetalab/config.py
      - src/thetalab/data
      - src/thetalab/errors.py
      - src/thetalab/files.py
      - src/thetalab/model.py
      - src/thetalab/network
      - src/thetalab/optimize
      - src/thetalab/project.py
      - src/thetalab/settings.py
      - src/thetalab/stages/fitting.py
      - src/thetalab/stages/initial.py
      - src/thetalab/stages/live.py
      - src/thetalab/stages/problem.py
      - src/thetalab/stages/results.py
      - src/thetalab/stages/train.py
      - src/thetalab/training.py
    outs:
      - results/costs.csv
      - results/model.npz
      - results/snapshots.npz
      - results/training.json

  evaluate:
    cmd: python pipeline/evaluate.py
    params: [train.lambda, train.class_weight, train.fraction, train.seed]
    deps:
      - results/costs.csv
      - results/data
      - results/model.npz
      - results/snapshots.npz
      - pipeline/evaluate.py
      - src/thetalab/cli/console.py
      - src/thetalab/cli/stage.py
      - src/thetalab/cli/tables.py
      - src/thetalab/config.py
      - src/thetalab/data/images.py
      - src/thetalab/data/prepared.py
      - src/thetalab/data/readers/limits.py
      - src/thetalab/data/readers/npz.py
      - src/thetalab/data/schema.py
      - src/thetalab/data/splits.py
      - src/thetalab/errors.py
      - src/thetalab/evaluation.py
      - src/thetalab/figures
      - src/thetalab/files.py
      - src/thetalab/model.py
      - src/thetalab/network
      - src/thetalab/project.py
      - src/thetalab/settings.py
      - src/thetalab/stages/evaluate.py
      - src/thetalab/stages/problem.py
      - src/thetalab/stages/results.py
    outs:
      - results/figures/confusion.png
      - results/figures/cost.png
      - results/figures/hidden_layer.png
      - results/figures/learning
      - results/figures/mistakes.png
      - results/metrics.json
      - results/per_class.csv

  # Always runs, since DVC cannot see the store. It logs only what the store lacks.
  track:
    cmd: python pipeline/track.py
    always_changed: true
    deps:
      - results/gradcheck.json
      - results/metrics.json
      - results/model.npz

metrics:
  - results/metrics.json

plots:
  - results/costs.csv: {x: iteration, y: cost, title: Cost J}
  - results/figures/hidden_layer.png
  - results/figures/confusion.png
  - results/figures/mistakes.png
