# @package _global_
# All of MNIST. docs/explanation/benchmarks.md says how the settings were chosen.
defaults: [/plain, _self_]
data: {source: mnist, validation: 0, test: 0.15, deskew: true, zero_last: false}
model: {kind: network, hidden: 300}
train: {lambda: 1, max_iter: 100, optimizer: lbfgs, dtype: float32}
