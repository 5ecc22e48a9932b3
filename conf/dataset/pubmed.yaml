_target_: lp_bench.data.bundled.load
graph: pubmed
directed: null
