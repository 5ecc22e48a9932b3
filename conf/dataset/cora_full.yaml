_target_: lp_bench.data.sources.npz
url: https://github.com/abojchevski/graph2gauss/raw/master/data/cora.npz
nodes: 19793
edges: 63421
features: 8710
directed: null
