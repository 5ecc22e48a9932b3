# @package _global_
defaults:
  - override /split: ogb
dataset:
  _target_: lp_bench.data.ogb.load
  graph: ogbl-ddi
  nodes: 4267
  edges: 1334889
  features: 0
  directed: null
