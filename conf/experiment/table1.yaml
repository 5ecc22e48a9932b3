# @package _global_
# Untrained message passing, Table 1 (Hits@100): the three families on graphs with features.
runs: 10
# preset=paper has only the settings that the paper prints.
preset: paper_tuned
patience: 250
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cora,citeseer,cora_full,cora_ml,pubmed,citeseer_full,dblp
      model: gcn,sgcn,utgcn,sage,ssage,utsage,gin,graphconv,sgin,utgin
