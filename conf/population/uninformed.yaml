# Table 3 of arXiv:2511.22987. It needs no EOS set and no flow.
name: uninformed
informed: false
minimum_mass_ratio: 0.125
maximum_lambda: 5000.0
