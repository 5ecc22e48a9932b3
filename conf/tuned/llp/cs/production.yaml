# The authors' released settings.
alpha: 1
beta: 100
gamma: 10
delta: 0.1
walks: 3
hops: 1
rate: 4
lr: 0.001
dropout: 0
