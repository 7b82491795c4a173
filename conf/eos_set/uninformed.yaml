# No EOS: each Λ is uniform, under any population. Stars are lighter than maximum_mass, black holes heavier.
name: uninformed
kind: uninformed
maximum_mass: 2.5
