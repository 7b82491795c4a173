# Public files that are fetched into data_dir/downloads if `path` is not in data_dir. Those on GitHub are the jester
# project's extracts of the NICER teams' Zenodo releases and of LIGO-P2000026, at a fixed commit.
downloads:
  - path: constraints/nicer/J0030_amsterdam.csv
    url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J00300451_amsterdam_ST_PST_NICER_only_Riley2019.npz
    sha256: 59e42abffe2a0b79887a9b20fa18c35397551e11f5d006f3040cbe9e1b573c83
  - path: constraints/nicer/J0030_maryland.csv
    url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J00300451_maryland_3spot_NICER_only_full.npz
    sha256: 3ac9b41b85611dcf3da6500d4ca2dec4949f9c3bd367d7d7208143e05487c7d0
  - path: constraints/nicer/J0740_amsterdam.csv
    url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J07406620_amsterdam_gamma_NICERXMM_equal_weights_recent.npz
    sha256: dbba7a027b57987d6930750020f69d9b4888e41987c499d9eb658d22b5260a0d
  - path: constraints/nicer/J0740_maryland.csv
    url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/NICER/J07406620_maryland_unknown_NICERXMM_full.npz
    sha256: f3f1476df734bbe2b15301cea2d6680b5f580db6d642720dffe07bec33f6e86c
  - path: posteriors/gw170817/low_spin_PhenomPNRT_posterior_samples.dat.gz
    url: https://dcc.ligo.org/public/0150/P1800061/011/low_spin_PhenomPNRT_posterior_samples.dat.gz
    sha256: c641b776bc4a65fc101d84989b8f12597d2936031219c65d69a5c824d69c464a
  - path: posteriors/gw170817/high_spin_PhenomPNRT_posterior_samples.dat.gz
    url: https://dcc.ligo.org/public/0150/P1800061/011/high_spin_PhenomPNRT_posterior_samples.dat.gz
    sha256: 619c3469e23a3fb324bc6f2cf12229c15cac907e424c2fc4f134294cdca4bb2c
  - path: posteriors/gw190425/low_spin_PhenomPNRT.csv
    url: https://raw.githubusercontent.com/nuclear-multimessenger-astronomy/jester/9006f595310187f7f915a25c22c663410ab19db9/jesterTOV/inference/data/gw190425/gw190425_phenompnrt-ls_posterior.npz
    sha256: bd1832a16e2d3f37b80b28c484af6be9ea86cf7ba261b69242ce85666d5e6250
