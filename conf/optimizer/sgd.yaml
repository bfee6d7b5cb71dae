# @package train
# Gradient descent on mini-batches, with momentum.
optimizer: sgd
