_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/Celegans.mat
sha256: 450bb6f3ca833a65f53ee59103945ef87da70de2c6d262b1a760b9eefce287d6
nodes: 297
edges: 2148
directed: null
