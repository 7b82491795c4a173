import bilby
import numpy as np
import pytest

from npexp.errors import InputError
from npexp.priors.bilby_prior import load_bilby_priors
from npexp.priors.flow import PARAMETERS

pytestmark = pytest.mark.xdist_group("flows")


@pytest.fixture(params=["bns", "nsbh"])
def priors(request, flows, tmp_path):
    flows[request.param].save(tmp_path / "flow.npz")
    return load_bilby_priors(
        tmp_path / "flow.npz", {"luminosity_distance": bilby.core.prior.Uniform(10, 100, "luminosity_distance")}
    )


def test_key_order_and_call_history_do_not_matter(priors):
    rng = np.random.default_rng(0)
    unit = {key: rng.random() for key in priors.non_fixed_keys}
    first = dict(zip(unit, priors.rescale(unit, unit.values()), strict=True))
    for _ in range(5):
        priors.sample(3)
        priors.sample_subset(["lambda_2"])
        keys = list(rng.permutation(list(unit)))
        assert dict(zip(keys, priors.rescale(keys, [unit[key] for key in keys]), strict=True)) == first
        assert priors.ln_prob({key: first[key] for key in keys}) == pytest.approx(priors.ln_prob(first), abs=1e-12)
    assert priors.sample_subset(["lambda_2"]) != priors.sample_subset(["lambda_2"])


def test_scalars_and_arrays_agree_with_the_flow(priors):
    draws = priors.sample(20)
    free = {key: draws[key] for key in priors.non_fixed_keys}
    expected = priors["lambda_2"].load().ln_prob({name: draws[name] for name in PARAMETERS}) - np.log(90)
    np.testing.assert_allclose(priors.ln_prob(free, axis=0), expected)
    assert priors.prob({key: values[3] for key, values in free.items()}) == pytest.approx(np.exp(expected[3]))


def test_misuse_is_loud(priors):
    with pytest.raises(InputError, match="joint neural prior"):
        bilby.core.prior.PriorDict(dict(priors)).sample()
    with pytest.raises(InputError, match="needs all of"):
        priors.rescale(["lambda_2"], [0.5])
    priors["chirp_mass"] = bilby.core.prior.Uniform(1, 2)
    with pytest.raises(InputError, match="remove"):
        priors.sample()


def test_constraints_hold(priors):
    priors["chirp_mass"] = bilby.core.prior.Constraint(1.5, 1.7)
    chirp_mass = priors.conversion_function(priors.sample(50))["chirp_mass"]
    assert ((chirp_mass > 1.5) & (chirp_mass < 1.7)).all()


class LightStar(bilby.Likelihood):
    def log_likelihood(self, parameters):
        return -parameters["mass_2_source"] * 3


def test_a_plain_bilby_script_gets_the_evidence_and_its_result_back(flows, tmp_path):
    flows["nsbh"].save(tmp_path / "flow.npz")
    options = {
        "nlive": 100,
        "sample": "unif",
        "bound": "single",
        "seed": 1,
        "print_progress": False,
        "check_point": False,
    }
    result = bilby.run_sampler(
        LightStar(), load_bilby_priors(tmp_path / "flow.npz"), outdir=str(tmp_path), save="hdf5", **options
    )
    expected = np.log(np.exp(-3 * flows["nsbh"].sample(100_000, np.random.default_rng(0))["mass_2_source"]).mean())
    assert result.log_evidence == pytest.approx(expected, abs=4 * result.log_evidence_err)
    again = bilby.read_in_result(str(tmp_path / "label_result.hdf5"))
    sample = {key: again.posterior[key].to_numpy() for key in again.search_parameter_keys}
    np.testing.assert_allclose(again.priors.ln_prob(sample, axis=0), result.posterior.log_prior)
