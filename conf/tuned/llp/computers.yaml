# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/computers@_here_: ${split}
alpha: 1
beta: 1
gamma: 1
delta: 0.05
walks: 2
hops: 5
rate: 5
lr: 0.0005
dropout: 0
hidden: 512
