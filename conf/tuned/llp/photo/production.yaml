# The authors' released settings.
alpha: 100
beta: 1000
gamma: 0.0001
delta: 0.05
walks: 3
hops: 2
rate: 2
lr: 0.001
dropout: 0
