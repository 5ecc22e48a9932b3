# @package _global_
# ogbl-ddi on a CPU: a signed factorisation that scores all pairs in each step.
runs: 10
preset: ddi
label: signed mf
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_ddi
      model: mf
