_target_: lp_bench.data.sources.npz
url: https://github.com/shchur/gnn-benchmark/raw/master/data/npz/amazon_electronics_photo.npz
nodes: 7650
edges: 119081
features: 745
directed: null
