# @package _global_
# Untrained message passing, Figure 2: the untrained models by depth.
runs: 10
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp,ns,celegans,pb,power,router,usair,yeast,ecoli
      model: utgcn,utsage,utgin
      layers: range(1,11)
