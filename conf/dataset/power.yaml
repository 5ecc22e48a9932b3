_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/Power.mat
sha256: 87d7b9d5449b6a18fad4fdd662efd33be84c805ea66692f9e2e0791569c5a478
nodes: 4941
edges: 6594
directed: null
