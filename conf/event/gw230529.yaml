# Table 3 of arXiv:2511.22987, with a chirp-mass window that holds the posterior also on a short segment.
name: gw230529
trigger_time: 1369419318.75
chirp_mass: [2.0, 2.05]
luminosity_distance: [10, 500]
detectors:
  L1: {}
