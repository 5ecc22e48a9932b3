_target_: lp_bench.data.sources.mat
url: https://github.com/muhanzhang/SEAL/raw/ca1f019/Python/data/Ecoli.mat
sha256: 6701fdf0a01c01406e98f9874b04d4fbcae5786d71fad009f4501c0b6086df5e
nodes: 1805
edges: 14660
directed: null
