_target_: lp_bench.data.bundled.load
graph: cora
new_share: 0.3
directed: null
