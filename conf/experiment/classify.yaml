# @package _global_
# What merged: each source under the defaults.
defaults:
  - override /prior: direct

experiment_name: classify

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      source: bns,nsbh,bbh
