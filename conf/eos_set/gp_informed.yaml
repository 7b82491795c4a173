# Gaussian processes that closely emulate published EOSs (arXiv:1910.09740).
name: gp_informed
kind: gp
beta: 1.0
size: 30000
