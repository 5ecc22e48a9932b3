# The authors' released settings.
alpha: 0.1
beta: 0.01
gamma: 10
delta: 0.2
walks: 2
hops: 2
rate: 4
lr: 0.0005
dropout: 0
hidden: 256
