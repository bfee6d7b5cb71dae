# @package _global_
# All of Fashion-MNIST. docs/explanation/benchmarks.md says how the settings were chosen.
defaults: [/plain, _self_]
data: {source: fashion, validation: 0, test: 0.15, deskew: false, zero_last: false}
model: {kind: network, hidden: 200}
train: {lambda: 1, max_iter: 150, optimizer: lbfgs, dtype: float32}
