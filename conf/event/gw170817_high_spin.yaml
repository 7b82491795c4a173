# As gw170817, but the posterior samples have spins up to 0.89.
defaults: [gw170817, _self_]
name: gw170817_high_spin
posterior: posteriors/gw170817/high_spin_PhenomPNRT_posterior_samples.dat.gz
