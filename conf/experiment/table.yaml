# @package _global_
# For any table, of classes or numbers. docs/explanation/accuracy.md says what each setting adds.
defaults: [/plain, _self_]
data: {validation: 0, scaling: robust, bins: 24}
model: {hidden: [64, 64], activation: relu, output: softmax}
sweep: {default: table}  # the course's grid varies λ, which this recipe does not use
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.08
  max_iter: 120
  learning_rate: 0.008
  batch_size: auto
  beta2: 0.99
  weight_decay: 0.8
  averaging: 0.99
  dropout: 0.1
  gates: 0.0005
  linear_path: true
  members: 5
  holdout: 0.2
  early_stopping: true
  patience: 6
