defaults: [mlp, _self_]
_target_: lp_bench.models.LogitKD
weight: 1.0
