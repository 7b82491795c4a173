# @package _global_
defaults:
  - override /population: gaussian
  - override /eos_set: psrs_chieft
