# @package _global_
# Untrained message passing, Table 10: 100 epochs with the settings of Table 9.
defaults:
  # Those files turn off the normalisation that these learning rates need.
  - override /tuned: none
runs: 10
label: 100 epochs
preset: paper_100_epochs
trainer:
  max_epochs: 100
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp
      model: gcn,sgcn,sage,ssage,gin,graphconv,sgin
