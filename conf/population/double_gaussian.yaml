# Alsing, Silva and Berti 2018, as used in arXiv:2511.22987.
name: double_gaussian
means: [1.34, 1.80]
widths: [0.07, 0.21]
fractions: [0.65, 0.35]
