defaults: [mlp, _self_]
_target_: lp_bench.models.LLP
# The losses to switch off, among label, rank and distribution.
without: []
# The weight of the label loss.
alpha: 1.0
# The weight of the rank loss.
beta: 0.25
# The weight of the distribution loss.
gamma: 0.25
# What those two compare: the models' logits, or their probabilities.
match: logits
# The anchors of a step. Unset: every node, once an epoch.
anchors: 96
# The rank loss's margin.
delta: 1.0
# The distribution loss's temperature.
temperature: 1.0
# The random walks whose nodes are in an anchor's context.
walks: 3
# The steps of each walk.
hops: 2
# The uniform nodes in a context for each node from a walk.
rate: 2
