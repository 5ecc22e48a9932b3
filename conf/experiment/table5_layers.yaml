# @package _global_
# Untrained message passing, the rows of Table 5 with SAGE and GIN inside NCNC.
defaults:
  - override /model: ncnc
runs: 10
label: ncnc ${model.layer}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_ddi,ogbl_collab,ogbl_ppa
      model: ncnc
      model.layer: sage,gin
