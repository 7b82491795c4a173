# Gaussian processes that only loosely resemble published EOSs (arXiv:1910.09740).
name: gp_agnostic
kind: gp
beta: 0.0
size: 30000
