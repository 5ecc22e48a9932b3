# @package _global_
# Linkless link prediction: new nodes arrive without edges.
runs: 10
split:
  negatives: shared
  valid_nodes: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: cold_start
      dataset: cora,citeseer,pubmed,cs,physics,computers,photo
      model: teacher,mlp,llp,student
