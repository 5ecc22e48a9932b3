# @package _global_
# Untrained message passing, Table 12: HeaRT on OGB, with generated negatives.
runs: 10
preset: heart
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split: heart
      dataset: ogbl_ddi,ogbl_collab,ogbl_ppa,ogbl_citation2
      model: cn,aa,ra,shortest_path,katz,node2vec,mf,gat,gcn,sgcn,utgcn,sage,ssage,utsage,gin,graphconv,sgin,utgin,seal,buddy,neognn,nbfnet,peg,ncn,ncnc,sncnc
