# @package _global_
# Linkless link prediction: the size of the context.
defaults:
  - override /model: llp
runs: 10
split:
  valid: 0.05
  test: 0.1
  valid_edges_at_test: false
label: llp, ${model.walks} walks, rate ${model.rate}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: pubmed
      model: llp
      model.walks: 1,2,3,5
      model.rate: 0,1,3,5,10
