# @package _global_
# The artists that users listened to (HetRec 2011), as LightGCN's PyTorch code splits them.
defaults:
  - override /split: given
metrics: [recall@20, ndcg@20, precision@20, auc]
dataset:
  _target_: lp_bench.data.interactions.load
  layout: rows
  train:
    url: https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/ef7aae37fc51973feabfc7e534720ea51f9eedf6/data/lastfm/data1.txt
    name: lastfm_train.txt
    users: 1878
    items: 4476
    edges: 42135
  test:
    url: https://raw.githubusercontent.com/gusye1234/LightGCN-PyTorch/ef7aae37fc51973feabfc7e534720ea51f9eedf6/data/lastfm/test1.txt
    name: lastfm_test.txt
    users: 1858
    items: 3285
    edges: 10533
  directed: null
