"""bilby can take up a saved result where npexp left it."""

import bilby
import numpy as np
import pytest
from cases import toy_set

from npexp.inference.parameters import with_derived
from npexp.inference.problem import Problem
from npexp.inference.result import Result
from npexp.inference.result_file import write_bilby_result
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source


@pytest.mark.parametrize("name", ["bns", "nsbh", "light_bh"])
def test_bilby_rebuilds_the_tides_that_were_sampled(event, tmp_path, name):
    source = Source(name)
    prior = DirectPrior(source, UNIFORM, toy_set())
    common = CommonPriors.build(source, event.trigger_time, event.luminosity_distance, {})
    draws = prior.sample(500, np.random.default_rng(0)) | bilby.core.prior.PriorDict(dict(common.priors)).sample(500)
    masses = {f"mass_{body}": 1.02 * draws[f"mass_{body}_source"] for body in (1, 2)}
    draws |= bilby.gw.conversion.generate_mass_parameters(masses) | {"redshift": np.full(500, 0.02)}
    result = Result("ok", None, 1.0, 0.1, samples=with_derived(draws))
    write_bilby_result(tmp_path / "result.hdf5", result, Problem(event, prior, common), "fast", name, "event")

    posterior = bilby.read_in_result(str(tmp_path / "result.hdf5")).posterior
    rebuilt = bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters(posterior)[0]
    for key in ("lambda_1", "lambda_2"):
        np.testing.assert_allclose(rebuilt[key], draws[key], rtol=1e-6, atol=0)
    effective = bilby.gw.conversion.generate_tidal_parameters(posterior)["lambda_tilde"]
    np.testing.assert_allclose(effective, result.samples["lambda_tilde"])
