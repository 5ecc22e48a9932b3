# dataset=pyg dataset.cls=Planetoid +dataset.args.name=Cora
_target_: lp_bench.data.sources.pyg
cls: ???
args: {}
index: 0
