_target_: lp_bench.data.bundled.load
graph: citeseer
new_share: 0.3
directed: null
