# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  graph: ogbl-collab
  nodes: 235868
  edges: 1285465
  features: 128
  # Authors who wrote together before may do so again.
  recurring: true
  directed: null
