# What `thetalab sweep` runs when no value is swept.
axes:
  - model.hidden=25,50,100
  - train.lambda=0.1,0.3,1,3
  - train.max_iter=50,100,200
