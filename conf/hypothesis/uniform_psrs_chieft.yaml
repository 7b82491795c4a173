# @package _global_
defaults:
  - override /population: uniform
  - override /eos_set: psrs_chieft
