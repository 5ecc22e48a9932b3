# @package _global_
# Untrained message passing, Figure 1: feature inner products of linked and of random pairs.
defaults:
  - override /model: utgcn
layers: 0
save: [scores]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp
      model: utgcn
