# @package _global_
# Untrained message passing, Table 11: HeaRT, with generated negatives.
runs: 10
preset: heart
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: heart
      dataset: cora,citeseer,pubmed
      model: cn,aa,ra,shortest_path,katz,node2vec,mf,gat,gcn,sgcn,utgcn,sage,ssage,utsage,gin,graphconv,sgin,utgin,seal,buddy,neognn,nbfnet,peg,ncn,ncnc,sncnc,mlp
