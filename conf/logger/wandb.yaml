_target_: lp_bench.runs.output.tracking.WandbTracker
# The W&B project.
project: lp_bench
# Your W&B user or team. Unset: W&B's own default.
entity: null
# Unset: the sweep's folder.
group: null
# online or offline. Unset: W&B's own setting, WANDB_MODE.
mode: null
# Also upload the model with your graph, its node names and its features.
artifact: false
