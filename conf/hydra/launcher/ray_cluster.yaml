# @package hydra
# The Ray cluster at RAY_ADDRESS, or a local one if that is not set.
defaults:
  - ray@launcher
  - _self_
launcher:
  ray:
    init:
      address: ${oc.env:RAY_ADDRESS,null}
      include_dashboard: false
      object_store_memory: null  # the launcher would set it, and a running cluster refuses that
    remote:
      num_cpus: ${workers}
callbacks:
  surroundings:
    _target_: npexp.workflow.cli.ray_jobs.Surroundings
