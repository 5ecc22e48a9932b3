_target_: lp_bench.data.sources.pyg
# A class of torch_geometric.datasets, such as Planetoid.
cls: ???
# Its arguments, as in +dataset.args.name=Cora.
args: {}
# Which of its graphs to take.
index: 0
# Whether u → v and v → u are two links.
directed: null
