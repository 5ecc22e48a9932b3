_target_: lp_bench.data.sources.npz
url: https://github.com/abojchevski/graph2gauss/raw/master/data/cora_ml.npz
nodes: 2995
edges: 8158
features: 2879
directed: null
