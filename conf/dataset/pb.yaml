_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/PB.mat
sha256: c0eca0a3b5bac0ecd46491c2a1e080ec22e445d28f9975bc776dc07b3d672d88
nodes: 1222
edges: 16714
directed: null
