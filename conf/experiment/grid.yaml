# @package _global_
# Untrained message passing, Table 6: the search grid, compared by three-fold cross-validation.
folds: 3
patience: 250
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp,ns,celegans,pb,power,router,usair,yeast,ecoli
      model: gcn,sgcn,utgcn,sage,ssage,utsage,gin,graphconv,sgin,utgin
      layers: 1,2,3
      lr: 0.2,0.1,0.01,0.001,0.0001
      hidden: 16,64,128
