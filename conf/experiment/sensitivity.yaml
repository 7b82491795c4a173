# @package _global_
# How much what merged depends on the waveform, the population and the EOS set.
defaults:
  - override /prior: direct

experiment_name: sensitivity

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      waveform: XPHM_matter,XP_matter
      population: astrophysical,uniform
      eos_set: current,psrs
      source: bns,nsbh,bbh
