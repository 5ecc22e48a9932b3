# @package _global_
# Untrained message passing, the last rows of Table 1, which leave validation edges unused.
runs: 10
split:
  valid_edges_at_test: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp
      model: ncnc,sncnc
