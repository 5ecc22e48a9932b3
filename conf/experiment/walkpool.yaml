# @package _global_
# WalkPool's ten fixed splits of the graphs without features (AUC). Add split.files=FOLDER.
defaults:
  - override /split: walkpool
runs: 10
preset: walkpool
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: usair,ns,pb,yeast,celegans,power,router,ecoli
      model: cn,aa,ra,katz,seal,fusion
