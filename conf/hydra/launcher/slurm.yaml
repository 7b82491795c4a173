# One Slurm job for each job of the sweep. Add hydra.launcher.partition and so on as your cluster needs.
defaults: [submitit_slurm, _self_]
# bilby's samplers take hours or days. A job that runs out of time is queued again, and resumes.
timeout_min: 1440
max_num_timeout: 6
cpus_per_task: ${workers}
mem_gb: 4
array_parallelism: 100
