# As psrs, with NICER's masses and radii. J0740's samples already hold its radio mass, so that term is left out.
# The downloads are the jester project's extracts of the groups' Zenodo releases.
name: psrs_nicer
kind: metamodel
constraints:
  - {kind: pulsar_mass, name: J1614-2230, mass: 1.94, error: 0.06}
  - kind: mass_radius
    name: J0030+0451
    samples:
      - path: constraints/nicer/J0030_amsterdam.csv  # Riley et al. 2019
        url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J00300451_amsterdam_ST_PST_NICER_only_Riley2019.npz
        sha256: 59e42abffe2a0b79887a9b20fa18c35397551e11f5d006f3040cbe9e1b573c83
      - path: constraints/nicer/J0030_maryland.csv  # Miller et al. 2019
        url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J00300451_maryland_3spot_NICER_only_full.npz
        sha256: 3ac9b41b85611dcf3da6500d4ca2dec4949f9c3bd367d7d7208143e05487c7d0
  - kind: mass_radius
    name: J0740+6620
    samples:
      - path: constraints/nicer/J0740_amsterdam.csv  # Salmi et al. 2024
        url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J07406620_amsterdam_gamma_NICERXMM_equal_weights_recent.npz
        sha256: dbba7a027b57987d6930750020f69d9b4888e41987c499d9eb658d22b5260a0d
      - path: constraints/nicer/J0740_maryland.csv  # Miller et al. 2021
        url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J07406620_maryland_unknown_NICERXMM_full.npz
        sha256: f3f1476df734bbe2b15301cea2d6680b5f580db6d642720dffe07bec33f6e86c
