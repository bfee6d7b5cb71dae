stages:
  # For each stage below, a digest of its keys, its code and the files that its keys name.
  # So an edit, or an upgrade of thetalab, reruns just the stages that it affects.
  inputs:
    cmd: python pipeline/inputs.py
    always_changed: true
    deps:
      # So that DVC records, pushes and pulls whatever `dvc add` tracks in it.
      # If a stage of yours writes the data elsewhere, list its file here too.
      - data
    outs:
      - results/inputs/data.json
      - results/inputs/evaluate.json
      - results/inputs/gradcheck.json
      - results/inputs/tune.json
      - results/inputs/weights.json

  # With `sweep.axes`, it sweeps them, and the stages below take the winner's settings.
  tune:
    cmd: python pipeline/tune.py
    deps:
      - results/inputs/tune.json
      - pipeline/tune.py
    outs:
      - results/tune

  prepare:
    cmd: python pipeline/prepare.py
    deps:
      - results/inputs/data.json
      - results/tune/winner.json
      - pipeline/prepare.py
    outs:
      - results/data
      - results/figures/sample.png

  gradcheck:
    cmd: python pipeline/gradcheck.py
    deps:
      - results/data/dataset.json
      - results/inputs/gradcheck.json
      - results/tune/winner.json
      - pipeline/gradcheck.py
    outs:
      - results/gradcheck.json

  train:
    cmd: python pipeline/train.py
    deps:
      - results/data
      - results/gradcheck.json
      - results/inputs/weights.json
      - results/tune/winner.json
      - pipeline/train.py
    outs:
      - results/costs.csv
      - results/model.npz
      - results/snapshots.npz
      - results/training.json

  evaluate:
    cmd: python pipeline/evaluate.py
    deps:
      - results/costs.csv
      - results/data
      - results/model.npz
      - results/snapshots.npz
      - results/inputs/evaluate.json
      - pipeline/evaluate.py
    outs:
      - results/figures/confusion.png
      - results/figures/cost.png
      - results/figures/diagnostics
      - results/figures/hidden_layer.png
      - results/figures/learning
      - results/figures/mistakes.png
      - results/importance.csv
      - results/metrics.json
      - results/mistakes.csv
      - results/per_class.csv
      - results/predictions.csv
      - results/verdict.txt

  # Always runs, since DVC cannot see the store. It logs only what the store lacks.
  track:
    cmd: python pipeline/track.py
    always_changed: true
    deps:
      - results/gradcheck.json
      - results/metrics.json
      - results/model.npz
      - results/tune

params:
  - params.yaml

metrics:
  - results/metrics.json
  - results/tune/metrics.json

plots:
  - results/costs.csv: {x: iteration, y: cost, title: Cost J}
  - results/figures/hidden_layer.png
  - results/figures/confusion.png
  - results/figures/mistakes.png
  - results/tune/figures
