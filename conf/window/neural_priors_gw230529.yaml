# Table 3 of arXiv:2511.22987.
chirp_mass: [2.02, 2.04]
