# @package _global_
# DirLinkBench (He et al., 2025): directed links, ranked against uniform ordered pairs by Hits@100.
runs: 10
metrics: [hits@100, hits@50, hits@20, mrr, auc, ap, direction]
dataset:
  directed: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: connected
      dataset: cora_ml,photo,computers
      model: ra,utgcn,gcn,fusion,ranker
