# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  url: https://snap.stanford.edu/ogb/data/linkproppred/citation-v2.zip
  nodes: 2927963
  edges: 30561187
  features: 128
  metric: mrr
  # Two papers may cite each other, which is one undirected link formed twice.
  recurring: true
