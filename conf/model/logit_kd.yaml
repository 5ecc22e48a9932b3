defaults: [mlp, _self_]
_target_: lp_bench.models.LogitKD
# The weight of the loss that matches the teacher, beside the label loss.
weight: 1.0
