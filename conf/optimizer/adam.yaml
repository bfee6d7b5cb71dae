# @package train
# Adam on mini-batches.
optimizer: adam
