# @package model
# The authors' released settings.
defaults:
  - _self_
  - optional /tuned/llp/photo@_here_: ${split}
alpha: 1
beta: 1
gamma: 1
delta: 0.05
walks: 3
hops: 15
rate: 10
lr: 0.001
dropout: 0
