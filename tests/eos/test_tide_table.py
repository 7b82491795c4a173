import numpy as np
from cases import toy_set

from npexp.eos.tide_table import TideTable


def test_the_table_gives_each_eoss_own_tides():
    eos_set, masses = toy_set(2500), np.random.default_rng(0).uniform(1.0, 2.0, 30)
    found = TideTable(eos_set, masses)(masses, np.zeros((30, 0)))
    np.testing.assert_allclose(found, [eos_set.at_mass("lambda", mass) for mass in masses], rtol=4e-3)
