defaults: [mf, _self_]
_target_: lp_bench.models.Node2Vec
decoder: mlp
walks: 40
length: 12
window: 5
feature_layers: 0
