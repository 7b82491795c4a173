name: gw190425
trigger_time: 1240215503.02
# LIGO-P2000026, with spins below 0.05.
posterior: posteriors/gw190425/low_spin_PhenomPNRT.csv
sampling_prior: {maximum_lambda: [5000, 10000]}
