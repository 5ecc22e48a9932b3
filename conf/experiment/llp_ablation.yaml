# @package _global_
# Linkless link prediction: each loss on and off.
defaults:
  - override /model: llp
runs: 10
split:
  valid: 0.05
  test: 0.1
  valid_edges_at_test: false
label: llp without ${model.without}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: pubmed,cs
      model: llp
      model.without: "[],[rank],[distribution],[label],[label,rank],[label,distribution]"
