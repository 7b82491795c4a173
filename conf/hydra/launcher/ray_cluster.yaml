# The Ray cluster at RAY_ADDRESS, or a local one if that is not set.
defaults: [ray, _self_]
ray:
  init:
    address: ${oc.env:RAY_ADDRESS,null}
    include_dashboard: false
  remote:
    num_cpus: ${workers}
