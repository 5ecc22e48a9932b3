# @package _global_
# The movies that users rated (GroupLens), in the split of UltraGCN (Mao et al., 2021).
defaults:
  - override /split: given
metrics: [recall@20, ndcg@20, precision@20, auc]
dataset:
  _target_: lp_bench.data.interactions.load
  layout: lists
  train:
    url: https://raw.githubusercontent.com/reczoo/RecZoo/5c82e48ded7439d54bcd837f490c3fc58c4742d4/data/ml-1m/train.txt
    name: movielens_1m_train.txt
    users: 6022
    items: 3043
    edges: 796244
  test:
    url: https://raw.githubusercontent.com/reczoo/RecZoo/5c82e48ded7439d54bcd837f490c3fc58c4742d4/data/ml-1m/test.txt
    name: movielens_1m_test.txt
    users: 6022
    items: 3021
    edges: 99455
  directed: null
