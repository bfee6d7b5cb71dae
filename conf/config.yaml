defaults:
  - params  # ../params.yaml, which hydra_plugins/ hands to Hydra
  - experiment: null
  - data: null
  - sweep: null
  - _self_
