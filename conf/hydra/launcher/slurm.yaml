# One Slurm job for each job of the sweep. Add hydra.launcher.partition and so on as your cluster needs.
defaults: [submitit_slurm, _self_]
timeout_min: 60
cpus_per_task: ${workers}
mem_gb: 4
array_parallelism: 100
