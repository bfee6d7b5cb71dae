# @package _global_
# For a folder of pictures, grey or in colour. docs/explanation/accuracy.md has its scores.
# It never mirrors, because a mirror would turn a b into a d.
defaults: [/plain, _self_]
model: {hidden: [512, 256], activation: relu, output: softmax}
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.07
  max_iter: 100
  schedule: cosine
  schedule_length: 100
  batch_size: auto
  beta2: 0.99
  weight_decay: 0.05
  label_smoothing: 0.1
  learning_rate: 0.003
  directions: 200
  members: 2
  dropout: 0.2
  warp: 0.5
  rotation: 6
  stretch: 0.08
  shift: 0.7
