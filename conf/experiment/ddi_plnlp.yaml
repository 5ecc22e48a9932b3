# @package _global_
# ogbl-ddi with PLNLP's settings: two GraphSAGE layers and the pairwise loss. It needs a GPU.
runs: 10
preset: ddi
label: plnlp
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ogbl_ddi
      model: sage
