# @package _global_
defaults:
  - override /population: uninformed
  - override /eos_set: psrs
