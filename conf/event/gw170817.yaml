name: gw170817
trigger_time: 1187008882.43
# LIGO-P1800061, with spins below 0.05.
posterior: posteriors/gw170817/low_spin_PhenomPNRT_posterior_samples.dat.gz
sampling_prior: {maximum_lambda: [5000, 5000]}
