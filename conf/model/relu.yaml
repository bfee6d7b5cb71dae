# One wide layer of ReLU units, with a softmax output.
kind: network
hidden: 100
activation: relu
output: softmax
