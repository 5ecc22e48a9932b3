# @package _global_
# Untrained message passing, the rows of Table 5 with SAGE and GIN inside SNCNC.
defaults:
  - override /model: sncnc
runs: 10
label: sncnc ${model.operator}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_ddi,ogbl_collab,ogbl_ppa
      model: sncnc
      model.operator: sage,gin
