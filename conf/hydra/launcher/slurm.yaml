# hydra/launcher=slurm hydra.launcher.partition=NAME: one array task per job, each with a GPU.
defaults: [submitit_slurm, _self_]
timeout_min: 240
cpus_per_task: 4
gpus_per_node: 1
mem_gb: 32
array_parallelism: 32
# A job that reaches timeout_min goes back into the queue this often, and resumes from its checkpoint.
max_num_timeout: 10
