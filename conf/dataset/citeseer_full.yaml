_target_: lp_bench.data.sources.npz
url: https://github.com/abojchevski/graph2gauss/raw/master/data/citeseer.npz
nodes: 4230
edges: 5337
features: 602
directed: null
