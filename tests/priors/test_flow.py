"""One contract for both architectures: support, normalisation, draws against density, and files."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from cases import toy_set

from npexp.eos.eos_set import EOSSet
from npexp.eos.files import read_eos_set
from npexp.errors import InputError
from npexp.inference.population_samples import PopulationSamples
from npexp.priors.direct import DirectPrior
from npexp.priors.flow import PARAMETERS, load_flow
from npexp.priors.flow_settings import PAPER, FlowSettings
from npexp.priors.networks import TrainedNetwork, build_network
from npexp.priors.populations import GAUSSIAN, UNIFORM
from npexp.priors.sources import Source
from npexp.priors.training import train_flow
from npexp.priors.triangular import TriangularFlow

pytestmark = pytest.mark.xdist_group("flows")
SHORT_PAPER = replace(
    PAPER, draws=12_000, max_epochs=3, batch_size=256, learning_rate=5e-4, threads=1, max_divergence=0.05
)


@pytest.fixture(scope="module", params=["compact bns", "compact nsbh", "paper bns", "paper nsbh"])
def flow(request, flows, direct):
    architecture, source = request.param.split()
    if architecture == "compact":
        return flows[source]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("npexp.priors.divergence._DRAWS", 10_000)  # the large network is slow to draw from
        return train_flow(direct[source], SHORT_PAPER)


def learnt(flow):
    return [name for name in PARAMETERS if name != "lambda_1" or not flow.source.has_black_hole]


def test_draws_are_physical_and_have_a_density(flow):
    draws = flow.sample(3000, np.random.default_rng(0))
    assert (draws["mass_2_source"] >= 1).all() and (draws["mass_2_source"] <= draws["mass_1_source"]).all()
    assert (draws["lambda_2"] > 0).all() and ((draws["lambda_1"] == 0) == flow.source.has_black_hole).all()
    assert np.isfinite(flow.ln_prob(draws)).all()


def test_the_density_is_the_jacobian_of_the_map_from_the_cube(flow):
    """So it is normalised, and is the density of the draws."""
    names, step = learnt(flow), 1e-6
    unit = np.random.default_rng(0).uniform(0.02, 0.98, (100, 4))
    columns = []
    for shift in step * np.eye(4)[: len(names)]:
        ahead, behind = flow.from_unit(unit + shift), flow.from_unit(unit - shift)
        columns.append([(ahead[name] - behind[name]) / (2 * step) for name in names])
    ln_volume = np.linalg.slogdet(np.transpose(columns))[1]
    # The table that inverts the mass distribution is linear between its rows.
    assert np.quantile(np.abs(flow.ln_prob(flow.from_unit(unit)) + ln_volume), 0.95) < 1e-3


def test_the_samplers_latents_carry_the_same_density(flow):
    rng, step = np.random.default_rng(0), 1e-6
    draws, latent, tides = flow.sample(50, rng), rng.normal(size=(50, 2)), learnt(flow)[2:]
    masses = draws["mass_1_source"], draws["mass_2_source"]
    columns = []
    for shift in step * np.eye(2)[: len(tides)]:
        ahead, behind = flow.tides(*masses, latent + shift), flow.tides(*masses, latent - shift)
        columns.append([(ahead[name] - behind[name]) / (2 * step) for name in tides])
    ln_normal = (-(latent[:, : len(tides)] ** 2) / 2 - np.log(2 * np.pi) / 2).sum(axis=1)
    expected = flow.ln_prob(draws | flow.tides(*masses, latent)) + np.linalg.slogdet(np.transpose(columns))[1]
    np.testing.assert_allclose(flow.ln_weight(*masses, latent) + ln_normal, expected, atol=1e-4)


def test_far_points_have_no_density_and_no_nan(flow):
    good = flow.sample(1, np.random.default_rng(0))
    for name, value in [
        ("mass_1_source", 80),
        ("mass_2_source", 0.5),
        ("mass_2_source", np.nan),
        ("lambda_2", -5),
        ("lambda_2", np.inf),
    ]:
        assert flow.ln_prob(good | {name: np.array([value], float)}) == -np.inf
    assert flow.ln_prob(good | {"lambda_2": np.array([1e30])}) < -50


def test_a_saved_flow_is_the_same(flow, tmp_path):
    flow.save(tmp_path / "flow.npz")
    again = load_flow(tmp_path / "flow.npz")
    draws = flow.sample(50, np.random.default_rng(0))
    np.testing.assert_equal(again.sample(50, np.random.default_rng(0)), draws)
    np.testing.assert_equal(again.ln_prob(draws), flow.ln_prob(draws))


def test_compact_flows_learn_the_tides_given_the_masses(flows, direct):
    latent, masses = np.random.default_rng(0).normal(size=(20_000, 2)), (np.full(20_000, 1.9), np.full(20_000, 1.2))
    ours, truth = (prior["bns"].tides(*masses, latent) for prior in (flows, direct))
    for name in ("lambda_1", "lambda_2"):
        np.testing.assert_allclose(*(np.quantile(tides[name], [0.1, 0.5, 0.9]) for tides in (ours, truth)), rtol=0.06)


def test_a_light_black_hole_with_a_table_of_masses_trains_and_is_stored(tmp_path):
    stars = np.random.default_rng(0).uniform(1.2, 1.9, (500, 1))
    population = PopulationSamples(stars, np.ones(500), "test").population(Source("light_bh"), 2.5)
    train_flow(DirectPrior(Source("light_bh"), population, toy_set()), FlowSettings(draws=10_000)).save(
        tmp_path / "f.npz"
    )
    flow = load_flow(tmp_path / "f.npz")
    draws = flow.sample(1000, np.random.default_rng(0))
    assert flow.masses.population.digest == population.digest and np.isfinite(flow.ln_prob(draws)).all()
    assert (draws["lambda_2"] == 0).all() and (draws["lambda_1"] > 0).all()


@pytest.mark.parametrize("settings", [FlowSettings(), FlowSettings(transforms=2, blocks=3, bins=5, hidden_units=7)])
def test_the_compact_flow_without_torch_is_nflows(settings):
    torch.manual_seed(0)
    state = {
        name: torch.randn_like(values).numpy() / 4 for name, values in build_network(2, settings).state_dict().items()
    }
    tides, masses = np.random.default_rng(0).normal(size=(2, 500, 2)) * [[[3]], [[1]]]
    ours = TriangularFlow(state, 2, settings).ln_density(tides, masses)
    np.testing.assert_allclose(ours, TrainedNetwork(state, 2, settings).ln_density(tides, masses), rtol=1e-6)


def test_training_stops_early_keeps_a_checkpoint_and_repeats(direct, tmp_path):
    settings = FlowSettings(draws=2000, max_epochs=200, patience=2, anneal=False, max_divergence=1)
    seen = []
    first = train_flow(direct["nsbh"], settings, 3, tmp_path, lambda epoch, losses: seen.append(losses))
    assert 2 < len(seen) < 200 and seen == first.report["curves"]
    assert np.argmin([losses["validation_loss"] for losses in seen]) == len(seen) - 3
    assert (tmp_path / "best.ckpt").is_file()
    assert train_flow(direct["nsbh"], settings, 3).report == first.report


def test_a_poor_flow_is_refused():
    untrained = FlowSettings(joint=True, transforms=2, draws=1000, max_epochs=1, learning_rate=1e-9)
    with pytest.raises(InputError, match="flow is refused"):
        train_flow(DirectPrior(Source("bns"), UNIFORM, toy_set()), untrained)


@pytest.mark.slow
def test_a_set_with_twin_stars_trains(data):
    members = [read_eos_set(data / "formats/landry_csv/SKI5_2009.csv"), toy_set(9)]
    prior = DirectPrior(Source("bns"), GAUSSIAN, EOSSet.joined(members))
    flow = train_flow(prior)
    inverted = [
        (draws["lambda_1"] > draws["lambda_2"]).mean()
        for draws in (p.sample(100_000, np.random.default_rng(0)) for p in (flow, prior))
    ]
    assert 0 < inverted[0] < 2 * inverted[1]


def test_stopped_training_goes_on_from_its_checkpoint_to_the_same_flow(direct, tmp_path):
    settings, epochs = FlowSettings(draws=5000, max_epochs=6, max_divergence=1), []

    def stop_once(epoch, _):
        epochs.append(epoch)
        if len(epochs) == 4:
            raise OSError

    with pytest.raises(OSError):
        train_flow(direct["nsbh"], settings, 0, tmp_path, stop_once)
    resumed = train_flow(direct["nsbh"], settings, 0, tmp_path, stop_once)
    assert epochs == [0, 1, 2, 3, 3, 4, 5]
    assert resumed.report == train_flow(direct["nsbh"], settings).report
