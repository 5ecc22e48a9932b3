_target_: lp_bench.data.sources.npz
url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/ms_academic_cs.npz
nodes: 18333
edges: 81894
features: 6805
directed: null
