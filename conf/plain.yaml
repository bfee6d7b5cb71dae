# @package _global_
# The default of each key that some experiment sets. Every experiment starts from these, because
# `dvc exp run` lays an experiment over the params.yaml that the one before it left.
model:
  hidden: 25
  kind: network
  activation: sigmoid
  output: sigmoid
train:
  lambda: 1
  max_iter: 50
  optimizer: cg
  dtype: float32
  epsilon: null
  early_stopping: false
  patience: 10
  holdout: 0
  members: 1
  label_smoothing: 0
  handwriting: 0
  learning_rate: null
  schedule: constant
  schedule_length: null
  batch_size: 200
  cost_rows: null
  momentum: 0.9
  beta2: 0.999
  weight_decay: 0
  averaging: 0
  dropout: 0
  input_dropout: 0
  directions: null
  gates: 0
  linear_path: false
  warp: 0
  rotation: 0
  stretch: 0
  shear: 0
  shift: 0
  mirror: false
data:
  validation: 0.15
  scaling: auto
  deskew: false
  bins: 0
  zero_last: false
sweep:
  default: grid
