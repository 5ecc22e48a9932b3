_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/Router.mat
sha256: bae603199c2ddb0f8776acb1962c9c6ed89773da9d41377d6a7f8cc2b1e3a1c1
nodes: 5022
edges: 6258
directed: null
