# Hydra starts from params.yaml, and lays over it each group that you choose, in this order.
defaults:
  - ../params@_here_
  - experiment: null
  - data: null
  - model: null
  - optimizer: null
  - sweep: null
  - _self_
