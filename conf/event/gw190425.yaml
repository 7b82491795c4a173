# Table 3 of arXiv:2511.22987, with a chirp-mass window that holds the posterior also on a short segment.
name: gw190425
trigger_time: 1240215503.02
chirp_mass: [1.475, 1.5]
luminosity_distance: [10, 300]
detectors:
  L1: {}
  V1: {}
# LIGO-P2000026, with spins below 0.05.
posterior: posteriors/gw190425/low_spin_PhenomPNRT.csv
sampling_prior: {maximum_lambda: [5000, 10000]}
