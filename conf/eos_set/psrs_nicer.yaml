# As psrs, with NICER's masses and radii. J0740's samples already hold its radio mass, so that term is left out.
name: psrs_nicer
kind: metamodel
constraints:
  - {kind: pulsar_mass, name: J1614-2230, mass: 1.94, error: 0.06}
  - kind: mass_radius
    name: J0030+0451
    samples:
      - constraints/nicer/J0030_amsterdam.csv  # Riley et al. 2019
      - constraints/nicer/J0030_maryland.csv  # Miller et al. 2019
  - kind: mass_radius
    name: J0740+6620
    samples:
      - constraints/nicer/J0740_amsterdam.csv  # Salmi et al. 2024
      - constraints/nicer/J0740_maryland.csv  # Miller et al. 2021
