defaults: [production, _self_]
_target_: lp_bench.data.splits.ColdStartSplit
