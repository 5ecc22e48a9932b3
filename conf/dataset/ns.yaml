_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/NS.mat
sha256: c69258a674e13115e34ec11343c92f352bcec635baf3fe40f0adf6e8a5037019
nodes: 1589
edges: 2742
directed: null
