# Accuracy against λ, from overfitting to underfitting.
axes:
  - train.lambda=0,0.01,0.03,0.1,0.3,1,3,10,30
  - train.max_iter=200
  - train.seed=0,1,2
