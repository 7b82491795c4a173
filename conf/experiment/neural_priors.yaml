# @package _global_
# Wouters et al., arXiv:2511.22987: 18 priors on three events, the uninformed runs, and the control of its III.2.1.
# `hypothesis` pairs a population with an EOS set, since not every pair is wanted.
experiment_name: neural_priors
waveform: IMRPhenomXP_NRTidalv3
sampler:
  max_calls: 300000  # so that hypotheses which are ruled out get their numbers too
eos_set:
  variant: paper
  draw_more: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hypothesis: glob(*)
      source: bns,nsbh
      event: gw170817,gw190425,gw230529
