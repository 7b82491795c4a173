# Table 3 of arXiv:2511.22987.
name: gw170817
trigger_time: 1187008882.43
lowest_frequency: 23.1
chirp_mass: [1.18, 1.21]
luminosity_distance: [1, 75]
detectors:
  H1: {}
  L1: {glitches: [1187008881.388]}
  V1: {}
# LIGO-P1800061, with spins below 0.05.
posterior: posteriors/gw170817/low_spin_PhenomPNRT_posterior_samples.dat.gz
sampling_prior: {maximum_lambda: [5000, 5000]}
