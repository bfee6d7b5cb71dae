# The network of the course's exercise 4.
kind: network
hidden: 25
activation: sigmoid
output: sigmoid
