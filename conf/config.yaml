defaults:
  - params  # ../params.yaml, which the search path below finds
  - experiment: null
  - data: null
  - sweep: null
  - _self_

hydra:
  searchpath:
    - file://.
