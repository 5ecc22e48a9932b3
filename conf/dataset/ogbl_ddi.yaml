# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  url: https://snap.stanford.edu/ogb/data/linkproppred/ddi.zip
  nodes: 4267
  edges: 1334889
  features: 0
  metric: hits@20
