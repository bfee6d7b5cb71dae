# The project's settings. The course's three come first: hidden, lambda and max_iter.
# docs/reference/parameters.md explains every key. `dvc exp run` drops these comments.
format_version: 1

model:
  # The network, with the course's hidden size
  hidden: 25
  kind: network
  activation: sigmoid
  output: sigmoid
  threshold: null

train:
  # The course's λ and MaxIter
  lambda: 1
  max_iter: 50
  # The optimiser, and where it starts
  optimizer: cg
  dtype: float32
  seed: 0
  epsilon: null
  # Stopping early
  tol: 0
  early_stopping: false
  patience: 10
  holdout: 0
  # Against overfitting, with any optimiser
  members: 1
  label_smoothing: 0
  handwriting: 0
  # Mini-batches and the learning rate, for sgd and adam
  learning_rate: null
  schedule: constant
  schedule_length: null
  decay: 0.9
  batch_size: 200
  cost_rows: null
  momentum: 0.9
  nesterov: false
  beta2: 0.999
  # Regularisation and reparametrisation, for sgd and adam
  weight_decay: 0
  averaging: 0
  dropout: 0
  input_dropout: 0
  directions: null
  gates: 0
  linear_path: false
  # Image augmentation, for sgd and adam
  warp: 0
  rotation: 0
  stretch: 0
  shear: 0
  shift: 0
  mirror: false
  # Refitting, weights of classes, initial weights and checkpoints
  refit: auto
  fraction: 1
  class_weight: {}
  initial_weights: null
  checkpoint_seconds: 5

data:
  # What to read: digits, mnist, fashion, a file, several tables, or a folder
  source: digits
  path: null
  labels: null
  extra: null
  # What the columns are for, and which of them divides the rows
  label_column: null
  weight_column: null
  ignore_columns: []
  roles: {}
  task: auto
  split: auto
  time_column: null
  # How the file is written, where it leaves that open
  decimal: null
  encoding: null
  sheet: null
  date_format: null
  missing: auto
  header: null
  image_shape: auto
  transpose: false
  color: true
  # Which rows are held out
  validation: 0.15
  test: 0.15
  seed: 0
  # How features become the network's inputs
  scaling: auto
  deskew: false
  bins: 0
  # What the labels mean
  positive: null
  label_scale: linear
  zero_last: false

sweep:
  # Sweeps. The stage `tune` runs one if `axes` is not empty
  axes: []
  default: grid
  metric: null
  folds: 0
  trials: 24
  batch: 4
  jobs: null
  ray: null
