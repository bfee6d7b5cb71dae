# @package _global_
# The most accurate on MNIST. docs/explanation/accuracy.md says what each setting adds.
defaults: [/plain, _self_]
data: {source: mnist, validation: 0, test: 0.15, deskew: true}
model: {hidden: [600, 300], activation: relu, output: softmax}
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.07
  max_iter: 100
  schedule: cosine
  schedule_length: 100
  batch_size: 256
  beta2: 0.99
  weight_decay: 0.05
  label_smoothing: 0.1
  learning_rate: 0.003
  directions: 112
  members: 2
  warp: 0.8
  rotation: 10
  stretch: 0.12
  shift: 0.8
