# @package model
# The authors' released settings.
alpha: 1
beta: 0
gamma: 1
delta: 0.01
walks: 3
hops: 3
rate: 3
lr: 0.001
dropout: 0
hidden: 1024
layers: 3
