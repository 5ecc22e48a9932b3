# @package _global_
# Linkless link prediction: ogbl-collab with its official split.
runs: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_collab
      model: teacher,mlp,logit_kd,repr_kd,llp,student
