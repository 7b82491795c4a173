# Table 3 of arXiv:2511.22987.
chirp_mass: [1.485, 1.49]
