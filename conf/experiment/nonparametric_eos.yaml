# @package _global_
# Essick, Landry and Holz, arXiv:1910.09740: both priors on both of GW170817's sets of samples.
defaults:
  - override /task: constrain
  - override /event: gw170817
  - override /eos_set: gp_agnostic

experiment_name: nonparametric_eos
ejecta_fit: coughlin
task:
  bandwidth_study: true
eos_set:
  size: 100000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      eos_set: gp_agnostic,gp_informed
      event: gw170817,gw170817_high_spin
