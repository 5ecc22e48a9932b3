_target_: lp_bench.data.sources.npz
url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/ms_academic_phy.npz
nodes: 34493
edges: 247962
features: 8415
directed: null
