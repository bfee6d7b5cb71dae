# @package _global_
# The most accurate on Fashion-MNIST. docs/explanation/accuracy.md says what each setting adds.
defaults: [/plain, _self_]
data: {source: fashion, validation: 0, test: 0.15}
model: {hidden: [512, 256], activation: relu, output: softmax}
train:
  lambda: 0
  optimizer: adam
  epsilon: 0.07
  max_iter: 30
  schedule: cosine
  schedule_length: 30
  batch_size: 256
  beta2: 0.99
  weight_decay: 0.05
  label_smoothing: 0.1
  learning_rate: 0.003
  directions: 160
  members: 2
  dropout: 0.1
  input_dropout: 0.05
  shift: 0.7
  mirror: true
