# Two layers of ReLU units, with a softmax output.
kind: network
hidden: [100, 50]
activation: relu
output: softmax
