import re
from pathlib import Path
from unittest.mock import Mock

import bilby
import numpy as np
import pytest
from bilby.core.prior import ConditionalUniform, Constraint

from npexp.errors import InputError
from npexp.priors.bilby_prior import NeuralPriorDict, convert_parameters, load_bilby_priors
from npexp.priors.binary import chirp_mass_of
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


def test_a_window_is_normalised_anew_when_it_changes(priors):
    bilby.core.utils.random.seed(0)
    draws = priors.sample(100_000)
    chirp_mass = priors["lambda_2"].load().sample(100_000, np.random.default_rng(0))
    chirp_mass = chirp_mass_of(chirp_mass["mass_1_source"], chirp_mass["mass_2_source"])
    middle = np.argsort(chirp_mass_of(draws["mass_1_source"], draws["mass_2_source"]))[50_000]
    point = {key: draws[key][middle] for key in priors.non_fixed_keys}
    plain = priors.ln_prob(point)
    for share in (0.5, 0.2):
        priors["chirp_mass_source"] = Constraint(*np.quantile(chirp_mass, [0.5 - share / 2, 0.5 + share / 2]))
        assert priors.ln_prob(point) - plain == pytest.approx(-np.log(share), abs=0.04)


@pytest.mark.parametrize("cosmology", ["Planck15", "WMAP9"])
def test_the_conversion_is_bilbys_without_its_solving(priors, monkeypatch, cosmology):
    own = bilby.gw.cosmology.get_cosmology(cosmology)
    monkeypatch.setattr(bilby.gw.cosmology, "get_cosmology", lambda: own)
    monkeypatch.setattr(bilby.gw.conversion, "get_cosmology", lambda _: own)
    draws = priors.sample(3)
    expected, added = bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters(draws)
    monkeypatch.delattr(bilby.gw.conversion, "z_at_value")
    converted, keys = convert_parameters(draws)
    assert set(keys) == set(added)
    for key in added:
        np.testing.assert_allclose(converted[key], expected[key], rtol=1e-5)


def test_multibanding_is_told_a_chirp_mass_below_every_draw(priors):
    draws = priors.sample(5000)
    lightest = chirp_mass_of(draws["mass_1_source"], draws["mass_2_source"]).min()
    assert 0.9 * lightest < priors.minimum_chirp_mass <= lightest
    priors["chirp_mass"] = Constraint(1.5, 1.7)
    assert priors.minimum_chirp_mass == 1.5


def below_the_mass(reference_params, mass_2_source):
    return {"minimum": 0.0, "maximum": mass_2_source / 10}


def below_the_spin(reference_params, a_2):
    return {"minimum": 0.0, "maximum": a_2}


def test_conditional_priors_follow_their_conditions(priors):
    plain = priors.copy()
    priors["a_1"] = ConditionalUniform(below_the_spin, minimum=0, maximum=1)
    with pytest.raises(InputError, match=r"conditional on \['a_2'\]"):
        priors.sample()
    priors.update(a_2=ConditionalUniform(below_the_mass, minimum=0, maximum=1))
    keys = priors.non_fixed_keys
    point = dict(zip(keys, priors.rescale(keys, [0.5] * len(keys)), strict=True))
    assert (point["a_1"], point["a_2"]) == pytest.approx((point["mass_2_source"] / 40, point["mass_2_source"] / 20))
    draws = priors.sample(200)
    assert ((draws["a_1"] < draws["a_2"]) & (draws["a_2"] < draws["mass_2_source"] / 10)).all()
    assert priors.sample_subset(["a_1"], 200)["a_1"].max() < 0.25
    expected = plain.ln_prob({key: draws[key] for key in plain}, axis=0)
    np.testing.assert_allclose(
        priors.ln_prob(draws, axis=0), expected - np.log(draws["a_2"] * draws["mass_2_source"] / 10)
    )


@pytest.mark.parametrize("source", ["bns", "nsbh"])
def test_a_prior_file_is_read_back(flows, tmp_path, source):
    (folder := tmp_path / "Ada's (é), 100%").mkdir()
    flows[source].save(folder / "flow.npz")
    priors = load_bilby_priors(folder / "flow.npz", {"chirp_mass": Constraint(1.5, 1.7)})
    priors["luminosity_distance"] = bilby.gw.prior.UniformComovingVolume(10, 300, name="luminosity_distance")
    priors.to_file(str(tmp_path), "neural")
    again = NeuralPriorDict(filename=str(tmp_path / "neural.prior"))  # as bilby_pipe calls it
    keys = priors.non_fixed_keys
    assert list(again) == list(priors) and again["chirp_mass"] == priors["chirp_mass"]
    assert again.rescale(keys, [0.3] * len(keys)) == pytest.approx(priors.rescale(keys, [0.3] * len(keys)), rel=1e-12)
    with pytest.raises(InputError, match="Read a prior file with"):
        bilby.gw.prior.BNSPriorDict(filename=str(tmp_path / "neural.prior")).sample(2)


def test_the_manuals_run_finds_its_signal_and_evidence(flows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solver = Mock(wraps=bilby.gw.conversion.z_at_value)
    monkeypatch.setattr(bilby.gw.conversion, "z_at_value", solver)
    flows["bns"].save("flow.npz")
    page, names = (Path(__file__).parents[2] / "docs/bilby.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    run, likelihood, priors = bilby.read_in_result("bilby_run/label_result.hdf5"), names["likelihood"], names["priors"]
    assert likelihood.reference_chirp_mass == 1.19 and solver.call_count < 5  # for the injection
    found, true = (convert_parameters(values)[0] for values in (run.posterior.to_dict("series"), names["truth"]))
    low, high = np.quantile(chirp_mass_of(found["mass_1"], found["mass_2"]), [0.02, 0.98])
    assert low < chirp_mass_of(true["mass_1"], true["mass_2"]) < high < low + 0.02
    draws = priors.sample(4000)
    ratios = [likelihood.log_likelihood_ratio({key: draws[key][i] for key in draws}) for i in range(4000)]
    assert run.log_bayes_factor == pytest.approx(np.log(np.exp(ratios).mean()), abs=4 * run.log_evidence_err)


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
