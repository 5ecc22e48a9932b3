defaults: [mlp, _self_]
_target_: lp_bench.models.LLP
# The weights of the label, rank and distribution losses, and those to switch off.
without: []
alpha: 0.1
beta: 1.0
gamma: 1.0
# The rank loss's margin.
delta: 0.1
temperature: 1.0
# A context has walks x hops nodes from random walks, and `rate` times as many uniform ones.
walks: 3
hops: 2
rate: 2
