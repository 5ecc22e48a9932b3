# The authors' released settings.
alpha: 0.01
beta: 0.1
gamma: 0
delta: 0.2
walks: 2
hops: 2
rate: 4
lr: 0.001
dropout: 0
hidden: 256
