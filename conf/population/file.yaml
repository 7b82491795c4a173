# Samples of single stars' masses, or of both masses of binaries, in population.path.
name: file
path: ""
