# @package train
# Conjugate gradient, as in the course.
optimizer: cg
