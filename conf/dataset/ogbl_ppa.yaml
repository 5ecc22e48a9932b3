# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  url: https://snap.stanford.edu/ogb/data/linkproppred/ppassoc.zip
  nodes: 576289
  edges: 30326273
  features: 58
  metric: hits@100
