# What `thetalab sweep` runs with `experiment=table`: the keys that move that recipe's score.
axes:
  - model.hidden=[32,32],[64,64],[128,128]
  - train.weight_decay=0.2,0.8,3
  - data.bins=0,24
