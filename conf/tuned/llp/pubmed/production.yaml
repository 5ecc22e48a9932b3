# The authors' released settings.
alpha: 0.0001
beta: 0.001
gamma: 0.01
delta: 0.2
walks: 3
hops: 3
rate: 5
lr: 0.01
dropout: 0
