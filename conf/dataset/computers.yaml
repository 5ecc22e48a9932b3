_target_: lp_bench.data.sources.npz
url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/amazon_electronics_computers.npz
nodes: 13752
edges: 245861
features: 767
directed: null
