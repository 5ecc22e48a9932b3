# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/physics@_here_: ${split}
alpha: 1
beta: 1
gamma: 1
delta: 0.05
walks: 1
hops: 15
rate: 3
lr: 0.001
dropout: 0
hidden: 512
