# @package _global_
# The most accurate on the course's digits, and on drawings. docs/explanation/accuracy.md says what each setting adds.
defaults: [/plain, _self_]
data: {source: digits, validation: 0, test: 0.15}
model: {hidden: 400, activation: relu, output: softmax}
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.07
  max_iter: 120
  schedule: cosine
  schedule_length: 120
  batch_size: 256
  beta2: 0.99
  weight_decay: 0.05
  label_smoothing: 0.1
  learning_rate: 0.005
  directions: 64
  warp: 0.7
  rotation: 12
  stretch: 0.18
  shear: 0.2
  shift: 0.7
  handwriting: 1000
