"""Further draws, and the error of a draw."""

from dataclasses import replace

import numpy as np
import pytest
from cases import toy_set

from npexp.eos.constraints import PulsarMass, constrained
from npexp.eos.interest import Reseeding
from npexp.eos.metamodel_sets import draw_metamodel_set
from npexp.eos.redrawing import Redrawing
from npexp.errors import InputError
from npexp.inference.analysis.weighing.outcome import Weighing, summary_of
from npexp.inference.analysis.weighing.refilling import with_enough_eoss
from npexp.inference.constrain import EOSPosterior
from npexp.inference.findings.draw_error import with_draw_error
from npexp.inference.result import Result
from npexp.inference.settings import WeighingSettings
from npexp.priors.direct import DirectPrior
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source
from npexp.weights import effective_size, resample


def test_further_draws_resolve_a_tail_and_leave_the_prior_as_it_was():
    pulsar = [PulsarMass("J0740+6620", 2.08, 0.07)]
    small, large = draw_metamodel_set(pulsar, 500), draw_metamodel_set(pulsar, 15_000, seed=1)
    more = Redrawing(small, pulsar, "corrected", 0).towards(lambda eos_set: -20 * np.maximum(3.6 - eos_set.m_tov, 0))
    ours, plain = (own.weight * (own.m_tov > 3.6) for own in (more, large))
    assert effective_size(ours) > 3 * effective_size(plain)
    assert ours.sum() == pytest.approx(plain.sum(), rel=3.5 * np.hypot(effective_size(plain) ** -0.5, 0.06))
    assert more.weight @ more.m_tov == pytest.approx(large.weight @ large.m_tov, abs=3.5 * 0.25 / 500**0.5)


def test_a_set_that_runs_out_is_refilled_with_right_weights():
    def under(eos_set):
        ln_likelihood = -(((eos_set.at_mass("radius", 1.4) - 13) / 0.1) ** 2) / 2
        posterior = EOSPosterior.of(eos_set, ln_likelihood, ("a radius",))
        return Weighing(summary_of(posterior, WeighingSettings()), posterior)

    first = replace(toy_set(400), drawn=True)
    more = Reseeding(first, lambda seed: toy_set(1000, seed), 0).towards
    found = with_enough_eoss(under, first, lambda: (more, None), 50).summary
    assert under(first).summary["status"] == "unconverged" and found["effective_size"] >= 200
    # The prior's radii are 12 ± 0.8.
    variance = 0.8**2 + 0.1**2
    assert found["ln_evidence"] == pytest.approx(np.log(0.1 / variance**0.5) - 0.5 / variance, abs=3.5 / 200**0.5)
    assert found["parameters"]["radius_1.4"]["median"] == pytest.approx(13 - 0.01 / variance, abs=0.03)
    assert found["size"] < 4000 and "refilled" in found["notes"][-1]


@pytest.mark.parametrize("power", [1.0, 4.0])
def test_the_error_of_a_draw_is_the_scatter_over_draws(power):
    rng, found = np.random.default_rng(0), []
    for seed in range(200):
        eos_set = replace(toy_set(400, seed), drawn=True)
        weight = eos_set.weight * np.exp(power * (eos_set.m_tov - 2.3) / 0.4)
        # Each point twice, as resampling leaves some.
        points = {"eos_index": resample(weight, 30_000, rng)[:1500], "mass_1_source": np.arange(1500)}
        samples = {name: np.tile(values, 2) for name, values in points.items()}
        result = with_draw_error(Result("ok", None, 0.0, 0.0, samples=samples), DirectPrior(Source(), UNIFORM, eos_set))
        found.append((np.log(weight.sum()), result.ln_bayes_factor_error))
    values, errors = np.transpose(found)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.2)


def test_a_likelihood_that_is_no_number_is_refused_by_name():
    class Broken:
        name = "mine"

        def ln_likelihood(self, eos_set):
            return np.where(np.arange(len(eos_set)) == 6, np.nan, 0.0)

    with pytest.raises(InputError, match="mine gives EOS number 7"):
        constrained(toy_set(), [Broken()])
