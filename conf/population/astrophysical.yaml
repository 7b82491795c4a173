# One mass function for stars and holes, with its own pairing, spins and odds: the fit to GWTC-3 of the LVK's observing
# scenarios (Kiendrebeogo et al. 2023, ApJ 958, 158). Its values are the schema's defaults.
name: astrophysical
mass_function: {}
