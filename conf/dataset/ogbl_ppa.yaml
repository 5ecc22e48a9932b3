# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  graph: ogbl-ppa
  nodes: 576289
  edges: 30326273
  features: 58
  directed: null
