_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/USAir.mat
sha256: 6b48a37e2bb398234e5383787c30dca087de704366a2b7b05d64cc2f53210e0b
nodes: 332
edges: 2126
directed: null
