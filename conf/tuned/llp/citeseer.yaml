# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/citeseer@_here_: ${split}
alpha: 0.001
beta: 1000
gamma: 0.001
delta: 0.1
walks: 3
hops: 1
rate: 4
lr: 0.01
dropout: 0.5
