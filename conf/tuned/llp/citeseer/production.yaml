# The authors' released settings.
alpha: 100
beta: 0.0001
gamma: 0
delta: 0.1
walks: 3
hops: 1
rate: 5
lr: 0.01
dropout: 0.5
