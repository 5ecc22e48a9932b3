# @package _global_
# search=random 'lr=tag(log,interval(0.0001,0.2))' layers=1,2,3 maximises the validation score.
defaults:
  - override /hydra/sweeper: optuna
  - override /hydra/sweeper/sampler: random
hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 30
    sampler:
      seed: 0
