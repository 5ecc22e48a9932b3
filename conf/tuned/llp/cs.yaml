# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/cs@_here_: ${split}
alpha: 10
beta: 0.1
gamma: 100
delta: 0.1
walks: 3
hops: 3
rate: 4
lr: 0.001
dropout: 0
