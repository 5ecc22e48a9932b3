# @package _global_
# Linkless link prediction: all nodes are known in training.
runs: 10
split:
  valid: 0.05
  test: 0.1
  valid_edges_at_test: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,pubmed,cs,physics,computers,photo
      model: teacher,mlp,logit_kd,repr_kd,llp,student
