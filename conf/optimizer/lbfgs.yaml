# @package train
# L-BFGS, which reaches the same cost much sooner.
optimizer: lbfgs
