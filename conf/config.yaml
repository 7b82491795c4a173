defaults:
  - schema
  - downloads
  - _self_
  - task: infer
  - source: bns
  - population: astrophysical
  - eos_set: current
  - event: simulated_bns
  - prior: flow
  - flow_arch: compact
  - sampler: fast
  - experiment: null
  - hypothesis: null
  - optional window@event: ${experiment}_${event}  # a paper's own chirp-mass window

hydra:
  job:
    name: npexp
  # Microseconds keep commands that start together apart.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    guard:
      _target_: npexp.workflow.cli.guard.Guard
  hydra_logging:
    loggers:
      matplotlib:
        level: WARNING
  job_logging:
    formatters:
      simple:
        format: "[%(asctime)s] %(message)s"
        datefmt: "%H:%M:%S"
    handlers:
      console:
        stream: ext://sys.stderr
      file:
        encoding: utf-8
    root:
      level: WARNING
    loggers:
      npexp:
        level: INFO
  help:
    app_name: npexp
    template: |
      npexp: what merged, and what that says about dense matter.

        npexp -m experiment=classify event=GW190425       what merged
        npexp event=gw170817 population=gaussian          one hypothesis
        npexp -m source=bns,nsbh eos_set=psrs,current     a sweep over any keys
        npexp task=constrain event=gw170817               the EOS from an event
        npexp task=eos eos_set=file eos_set.path=tables/  stars from your own tables
        npexp rerun <run folder> [overrides]              a run again

      Choose with group=option, and set any key with group.key=value:

      $APP_CONFIG_GROUPS
      --cfg job shows every key, and --config-dir adds options of your own.
      The manual is README.md and docs/.
