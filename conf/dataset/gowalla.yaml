# @package _global_
# Check-ins at places, in the split of LightGCN (He et al., 2020).
defaults:
  - override /split: given
metrics: [recall@20, ndcg@20, precision@20, auc]
dataset:
  _target_: lp_bench.data.interactions.load
  layout: lists
  train:
    url: https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/master/data/gowalla/train.txt
    name: gowalla_train.txt
    users: 29858
    items: 40981
    edges: 810128
  test:
    url: https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/master/data/gowalla/test.txt
    name: gowalla_test.txt
    users: 29858
    items: 38546
    edges: 217242
  directed: null
