# Two neutron stars like those of GW170817, in Gaussian noise at about the sensitivity of O4.
name: simulated_bns
trigger_time: 1400000000.0
duration: 32
chirp_mass: [1.19, 1.22]
luminosity_distance: [10, 300]
noise_seed: 0
detectors:
  H1: {noise_curve: aLIGO_O4_high_asd}
  L1: {noise_curve: aLIGO_O4_high_asd}
  V1: {noise_curve: AdV_asd}
injection:
  mass_1: 1.45  # detector frame
  mass_2: 1.32
  lambda_1: 350
  lambda_2: 620
  a_1: 0.02
  a_2: 0.01
  tilt_1: 1.0
  tilt_2: 2.0
  phi_12: 1.5
  phi_jl: 0.7
  theta_jn: 0.6
  luminosity_distance: 110
  ra: 1.3
  dec: 0.5
  psi: 0.8
  phase: 1.2
