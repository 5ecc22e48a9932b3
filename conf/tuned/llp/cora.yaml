# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/cora@_here_: ${split}
alpha: 0.1
beta: 1
gamma: 0.001
delta: 0.1
walks: 3
hops: 2
rate: 1
lr: 0.01
dropout: 0.5
