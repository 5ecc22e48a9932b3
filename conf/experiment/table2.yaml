# @package _global_
# Untrained message passing, Table 2 (AUC): graphs without features.
runs: 10
# preset=paper has only the settings that the paper prints.
preset: paper_tuned
patience: 250
model:
  monitor: auc
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ns,celegans,pb,power,router,usair,yeast,ecoli
      model: gcn,sgcn,utgcn,sage,ssage,utsage,gin,graphconv,sgin,utgin,ncnc,sncnc
