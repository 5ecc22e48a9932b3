# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/pubmed@_here_: ${split}
alpha: 0.0001
beta: 0.1
gamma: 0.1
delta: 0.05
walks: 5
hops: 3
rate: 5
lr: 0.01
dropout: 0
