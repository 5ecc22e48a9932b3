# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  url: https://snap.stanford.edu/ogb/data/linkproppred/collab.zip
  nodes: 235868
  edges: 1285465
  features: 128
  metric: hits@50
  # Authors who wrote together before may do so again.
  recurring: true
