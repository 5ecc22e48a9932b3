defaults:
  - _self_
  - split: random
  - model: sgcn
  - dataset: pubmed
  - negatives: uniform
  - logger: csv
  # Settings for one model on one benchmark, if a file has them. `tuned=none` ignores it.
  - optional tuned: ${model}/${dataset}
  - experiment: null
  - search: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# The first seed. Each seed has its own split, which never depends on the model.
seed: 0
# How many seeds to run.
runs: 1
# Any of auc, ap, mrr and hits@K. recall@K, ndcg@K and precision@K rank all nodes.
metrics: [auc, ap, mrr, hits@10, hits@20, hits@50, hits@100]
# Whether those lists take no shortcut: every pair is scored, and every node's list is judged.
exact_lists: false
# What a student learns from: a model's name, a run folder or `none`. Unset: fusion for
# model=student, and else teacher.
teacher: null
# Other models to evaluate on the same splits, as in beside=[ra].
beside: []
# After testing, train once more on all edges, for predict and export.
refit: false
# Also write the `split` and the per-pair `scores` as CSV files.
save: []
# Whether to write run.html, a page about the run. It names some of your nodes.
page: true
# Cross-validate over this many folds, and compare settings by that score.
folds: null
# The model's name in reports, to keep variants apart.
label: null
# A module of yours to import first, for the views that it registers.
plugin: null
# In a sweep: how many jobs share each GPU.
jobs_per_gpu: 1

# Short for model.lr and so on. A model without such a setting ignores it and says so.
lr: null
layers: null
hidden: null
patience: null
normalize: null
# A table in conf/presets/ that gives model settings for each dataset and model.
preset: null

dataset:
  # Keep this many nodes, found by random walks.
  sample: null
  # The seed of those walks.
  sample_seed: 0
  # The share of nodes that is new under split=production and split=cold_start.
  new_share: 0.1

# Training on sampled neighbourhoods, for graphs that outgrow memory. See docs/scale.md.
sampling:
  # How many neighbours each layer takes, starting at the pair, as in [15,10]. -1 takes all.
  # Unless you set them, layers is then its length and patience is 20. Unset: the whole graph.
  fanout: null
  # The most training edges in a sampled step.
  batch_size: 2048
  # The most sampled steps in an epoch.
  steps: 1000

# Arguments of Lightning's Trainer. Add others with +trainer.NAME=VALUE.
trainer:
  # Unset: the model's own limit, model.epochs.
  max_epochs: null
  # auto, cpu or cuda. auto takes CUDA if a GPU works, and else the CPU.
  accelerator: auto
  # How many GPUs or CPU processes share each batch, or a list of GPUs.
  devices: 1
  # How many machines share each batch, under torchrun or srun.
  num_nodes: 1
  # Also 64-true and bf16-mixed. Sparse products stay in single precision or above.
  precision: 32-true

hydra:
  output_subdir: null
  job:
    name: lp_bench
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
    # Jobs name their own folders, after their settings.
    subdir: ""
  callbacks:
    summary:
      _target_: lp_bench.cli.sweep.SweepSummary
