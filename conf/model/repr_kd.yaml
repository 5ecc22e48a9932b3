defaults: [mlp, _self_]
_target_: lp_bench.models.ReprKD
weight: 1.0
