"""Nonparametric EOS priors (Essick, Landry and Holz, arXiv:1910.09740), in φ = ln(dε/dp − 1) against x = ln(p/c²)."""
