# Özel and Freire 2016, as used in arXiv:2511.22987.
name: gaussian
means: [1.33]
widths: [0.09]
fractions: [1.0]
