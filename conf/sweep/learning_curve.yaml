# Accuracy against the share of the training split that is used.
axes:
  - train.fraction=0.02,0.05,0.1,0.2,0.4,0.7,1
  - train.max_iter=100
  - train.seed=0,1,2
