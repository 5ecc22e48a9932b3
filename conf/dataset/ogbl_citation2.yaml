# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  graph: ogbl-citation2
  nodes: 2927963
  edges: 30561187
  features: 128
  # Two papers may cite each other, which is one undirected link formed twice.
  recurring: true
  directed: null
