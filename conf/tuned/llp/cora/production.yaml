# The authors' released settings.
alpha: 1000
beta: 0.01
gamma: 0.001
delta: 0.05
walks: 3
hops: 3
rate: 3
lr: 0.01
dropout: 0.5
