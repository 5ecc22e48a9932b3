# @package _global_
# Untrained message passing, Table 5: OGB with its official splits.
runs: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_ddi,ogbl_collab,ogbl_ppa
      model: gcn,sgcn,sage,ssage,ncnc,sncnc
