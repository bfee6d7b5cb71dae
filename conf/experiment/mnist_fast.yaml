# @package _global_
# 98% on MNIST in the least time. docs/explanation/benchmarks.md says how the settings were chosen.
defaults: [/plain, _self_]
data: {source: mnist, validation: 0, test: 0.15}
model: {hidden: 256, activation: relu, output: softmax}
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.07
  max_iter: 2
  schedule: cosine
  schedule_length: 2
  batch_size: 192
  cost_rows: 1000
  momentum: 0.8
  beta2: 0.99
  weight_decay: 0.05
  label_smoothing: 0.05
  learning_rate: 0.025
  directions: 48
