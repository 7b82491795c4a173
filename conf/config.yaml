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
    header: "npexp: what merged, and what that says about dense matter.\n"
