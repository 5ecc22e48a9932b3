_target_: lp_bench.data.sources.npz
url: https://github.com/abojchevski/graph2gauss/raw/master/data/dblp.npz
nodes: 17716
edges: 52867
features: 1639
directed: null
