_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/Yeast.mat
sha256: 2d199acffa6cecd9dfd0d13f0c4eaecd34158e83f1a717e5da7e38089692e112
nodes: 2375
edges: 11693
directed: null
