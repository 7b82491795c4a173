# As psrs, with chiral effective field theory. The band is that of Koehn et al., arXiv:2402.04172, at four densities.
name: psrs_chieft
kind: metamodel
constraints:
  - {kind: pulsar_mass, name: J1614-2230, mass: 1.94, error: 0.06}
  - {kind: pulsar_mass, name: J0740+6620, mass: 2.08, error: 0.14}
  - kind: pressure_band
    name: chiral EFT
    density: [0.12, 0.16, 0.24, 0.32]
    low: [0.81, 1.51, 3.48, 5.88]
    high: [1.18, 2.56, 8.19, 18.86]
    up_to_break: true
