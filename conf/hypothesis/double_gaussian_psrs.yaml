# @package _global_
defaults:
  - override /population: double_gaussian
  - override /eos_set: psrs
