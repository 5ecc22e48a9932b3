defaults: [mf, _self_]
_target_: lp_bench.models.Node2Vec
decoder: mlp
# Walks from each node, their length, and the skip-gram window.
walks: 40
length: 12
window: 5
