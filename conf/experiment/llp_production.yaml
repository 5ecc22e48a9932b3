# @package _global_
# Linkless link prediction: new nodes arrive with edges.
runs: 10
split:
  negatives: shared
  valid_nodes: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: production
      dataset: cora,citeseer,pubmed,cs,physics,computers,photo
      model: teacher,mlp,logit_kd,repr_kd,llp,student
