# Table 3 of arXiv:2511.22987.
name: gw230529
trigger_time: 1369419318.75
chirp_mass: [2.02, 2.04]
luminosity_distance: [10, 500]
detectors:
  L1: {}
