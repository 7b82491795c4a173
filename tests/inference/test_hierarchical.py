"""The EOS and the population together, against plain sums over grids."""

import numpy as np
import pytest
from cases import SEED, toy_set
from mock_catalogue import LARGEST_LAMBDA, MockEvent, euclidean_volume, write_injections

import npexp
from npexp.errors import InputError
from npexp.inference import hierarchical
from npexp.inference.analysis.observations import TYPICAL_VOLUME, typical_noise
from npexp.inference.constrain.tidal_table import TidalTable
from npexp.inference.hierarchical.detections import Detections
from npexp.inference.hierarchical.found_injections import FoundInjections
from npexp.inference.hierarchical.model import PopulationModel
from npexp.inference.selection import detectable_volume, merger_volume, sensitivity
from npexp.inference.settings import PopulationPriors
from npexp.priors.binary import chirp_mass_of
from npexp.priors.common import CommonPriors
from npexp.priors.inferred_population import InferredPopulation
from npexp.priors.populations import ASTROPHYSICAL, DOUBLE_GAUSSIAN, GAUSSIAN
from npexp.priors.sources import Source

pytestmark = pytest.mark.xdist_group("hierarchical")
EOSS, WIDTH = toy_set(40), 0.2
POPULATION = {"means": [1.4], "widths": [WIDTH], "fractions": [1.0]}
FIXED = dict.fromkeys(set(vars(PopulationPriors())) - {"heaviest_star"})
TWO_UNKNOWNS = {"population": POPULATION, "population_priors": FIXED | {"means": [1.1, 1.9]}}
MASSES = np.arange(1.005, 2.8, 0.01)
FIRST, SECOND = (MASSES[index] for index in np.tril_indices(len(MASSES)))
AREAS = np.where(FIRST == SECOND, 0.5, 1) * 0.01**2


@pytest.fixture(scope="module", autouse=True)
def few_live_points():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hierarchical, "_LIVE_POINTS", 150)
        yield


def constrain(events, **settings):
    task = {"smallest_effective_size": 1} | settings.pop("task", {})
    return npexp.constrain(events, EOSS, task=task, seed=SEED, **settings)


def without_tides(folder, name, masses, rng, **keys):
    """Its likelihood is a Gaussian in both masses, with widths of 0.1."""
    first, second = rng.normal(masses, 0.1, (3000, 2)).T
    np.savez(folder / f"{name}.npz", mass_1_source=first[first > second], mass_2_source=second[first > second])
    flat = {"masses": "source_frame_components"}
    return {"name": name, "posterior": str(folder / f"{name}.npz"), "sampling_prior": flat} | keys


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("catalogue"), np.random.default_rng(SEED)
    events = [
        MockEvent.of(*masses, [EOSS.at_mass("lambda", mass)[0] for mass in masses], 18, rng)
        for masses in ((1.45, 1.25), (1.6, 1.3), (1.85, 1.55))
    ]
    entries = [event.entry(folder / f"event_{number}.npz", rng, 2000) for number, event in enumerate(events)]
    return events, entries, constrain(entries, **TWO_UNKNOWNS)


def test_the_posterior_and_the_evidence_are_those_of_a_plain_sum(catalogue):
    events, _, found = catalogue
    means, tops = np.arange(1.11, 1.9, 0.02), np.arange(1.51, EOSS.m_tov.max(), 0.01)
    stars = np.exp(-((FIRST - means[:, None]) ** 2 + (SECOND - means[:, None]) ** 2) / (2 * WIDTH**2)) * AREAS
    below = tops > FIRST[:, None]
    volume = merger_volume(sensitivity(*typical_noise()), 8.0)(FIRST, SECOND) / TYPICAL_VOLUME
    tides = np.nan_to_num([EOSS.at_mass("lambda", mass) for mass in MASSES]).T[:, np.tril_indices(len(MASSES))]
    flat_tides = np.random.default_rng(0).uniform(0, LARGEST_LAMBDA, (2, 40, len(FIRST)))
    joint = (EOSS.weight[:, None] * (tops < EOSS.m_tov[:, None]) * 0.01 / (EOSS.m_tov[:, None] - 1.5))[:, None]
    for event in events:
        under_flat_prior = event.likelihood(FIRST, SECOND, flat_tides**2 / LARGEST_LAMBDA)
        under_flat_prior *= (2 * flat_tides / LARGEST_LAMBDA).prod(axis=0)  # drawn nearer zero, where it is large
        near = abs(np.log(chirp_mass_of(FIRST, SECOND)) - event.measured[0]) < 0.04
        each = [(stars[:, near] * event.likelihood(FIRST, SECOND, own)[near]) @ below[near] for own in tides]
        joint = joint * np.array(each) / (under_flat_prior.mean(axis=0) @ AREAS) / ((stars * volume) @ below)

    assert found.status == "ok" and found.infer_population and found.selection
    assert found.ln_evidence == pytest.approx(np.log(joint.sum() / len(means)), abs=3.5 * found.ln_evidence_error)
    assert found.ln_evidence_error < 0.4
    samples = found.population_samples
    for name, values, others in (
        ("radius_1.4", EOSS.at_mass("radius", 1.4), (1, 2)),
        ("m_tov", EOSS.m_tov, (1, 2)),
        ("population.means.0", means, (0, 2)),
        ("population.heaviest_star", tops, (0, 1)),
    ):
        weight = joint.sum(axis=others) / joint.sum()
        spread = np.sqrt(weight @ (values - weight @ values) ** 2)
        assert samples[name].mean() == pytest.approx(weight @ values, abs=0.25 * spread), name
        assert samples[name].std() == pytest.approx(spread, rel=0.2), name


def test_the_result_is_the_next_events_prior_and_refuses_its_own(catalogue, tmp_path):
    _, entries, found = catalogue
    found.population.save(path := tmp_path / "population.npz")
    assert InferredPopulation.load(path).conditioned_on == found.eos_set.conditioned_on[-3:]

    # A further event's evidence is the posterior's mean of its evidence, over that of the detected volume.
    following = without_tides(tmp_path, "next", (1.55, 1.3), np.random.default_rng(1))
    samples, volume = found.population_samples, merger_volume(sensitivity(*typical_noise()), 8.0)(FIRST, SECOND)
    mean, top = samples[["population.means.0", "population.heaviest_star"]].to_numpy().T[..., None]
    density = np.exp(-((FIRST - mean) ** 2 + (SECOND - mean) ** 2) / (2 * WIDTH**2)) * AREAS * (top > FIRST)
    density = (density / (density @ volume)[:, None]).sum(axis=0)
    likelihood = np.exp(-((FIRST - 1.55) ** 2 + (SECOND - 1.3) ** 2) / 0.02)
    result = npexp.infer(following, "bns", path, found.eos_set)
    expected = density @ likelihood / density.sum() / (likelihood @ AREAS)
    assert result.ln_bayes_factor == pytest.approx(np.log(expected), abs=0.06)
    for prior in ({"population": path, "eos_set": EOSS}, {"population": "gaussian", "eos_set": found.eos_set}):
        with pytest.raises(InputError, match="already conditioned"):
            npexp.infer(entries[0], **prior)


def test_an_event_of_unknown_source_is_classified_in_the_light_of_the_others(tmp_path):
    rng, masses = np.random.default_rng(SEED), {"known": (1.95, 1.4), "unknown": (2.1, 1.4)}
    events = [without_tides(tmp_path, "known", masses["known"], rng, source="bns")]
    events += [without_tides(tmp_path, "unknown", masses["unknown"], rng)]
    task = {"selection": False, "sources": ["bns", "nsbh"], "largest_chirp_mass": 2.0}
    found = constrain(events, population_priors=FIXED, task=task)
    assert found.summary() == constrain(events[::-1], population_priors=FIXED, task=task).summary() | {
        key: found.summary()[key] for key in ("events", "conditioned_on")
    }

    grid = np.geomspace(1, 12, 400)
    first, second = (grid[index] for index in np.tril_indices(len(grid), -1))
    density = np.exp(ASTROPHYSICAL.ln_star_density(first) + ASTROPHYSICAL.ln_star_density(second)) * first * second
    density *= (second / first) ** ASTROPHYSICAL.pairing_exponent * (chirp_mass_of(first, second) < 2)
    tops = np.arange(1.505, EOSS.m_tov.max(), 0.01)
    prior = EOSS.weight @ ((tops < EOSS.m_tov[:, None]) / (EOSS.m_tov[:, None] - 1.5))
    stars, mixed = first[:, None] < tops, (second[:, None] < tops) & (tops <= first[:, None])
    known, unknown = (density * np.exp(-((first - a) ** 2 + (second - b) ** 2) / 0.02) for a, b in masses.values())
    prior *= (known @ stars) / (density @ stars) / (density @ (stars | mixed))
    expected = prior @ (unknown @ stars) / (prior @ (unknown @ (stars | mixed)))
    assert 0.3 < expected < 0.8 and found.events[1]["sources"]["bns"] == pytest.approx(expected, abs=0.06)
    assert found.events[0]["sources"] == {"bns": pytest.approx(1)}


@pytest.mark.parametrize("layout", ["O3", "O4 mixture", "O4 factors"])
def test_injections_give_the_detected_volume_within_their_error(tmp_path, layout):
    model = PopulationModel(DOUBLE_GAUSSIAN, PopulationPriors(), (Source(),), 2.5)
    found = FoundInjections.read(write_injections(tmp_path / "found.h5", np.random.default_rng(SEED), layout, 50_000))
    spins = {Source(): CommonPriors.build(Source(), 0.0, (1, 100))}
    detections = Detections.injected(model, found, spins, euclidean_volume)
    laws = model.laws(np.array([1.34, 1.8, 0.07, 0.21, 0.65, 2.0, 2.2]))
    density = AREAS * np.exp(DOUBLE_GAUSSIAN.ln_pair_density(FIRST, SECOND, [1, 2])) * (SECOND / FIRST) ** 2
    exact = np.average(euclidean_volume(FIRST, SECOND), weights=density * (FIRST < 2.2))
    error = np.sqrt(detections.variances(laws))
    assert detections.volumes(laws) == pytest.approx(exact, abs=4 * error[0]) and error < 0.05 * exact


def test_the_volume_of_light_mergers_is_that_of_their_inspiral():
    frequencies, psd = typical_noise()
    volume, light = merger_volume(sensitivity(frequencies, psd), 8.0), np.array([1.0, 1.4])
    # Beyond the leading order, the amplitude is a few per cent lower.
    assert volume(light, light) == pytest.approx(
        0.9 * detectable_volume(frequencies, psd, 8.0)(chirp_mass_of(light, light)), rel=0.1
    )


def test_no_likelihood_rises_beyond_its_table():
    """Above M_TOV the tides have any value, so they may lie far outside it."""
    rng, rows = np.random.default_rng(SEED), np.arange(50)
    limits = np.array([[-1, 0.4], [1, 0.41]])[..., None].repeat(50, axis=2)
    table = TidalTable(np.full((2, 50), 0.5), np.full(50, 500.0), np.array(100.0), limits, rng.normal(size=(50, 9, 5)))
    found = table.ln_ratio(rows, {f"lambda_{body}": rng.uniform(0, 5000, (50, 100)) for body in (1, 2)})
    assert (found.max(axis=1) <= table.values.max(axis=(1, 2)) + 1e-6).all() and np.isfinite(found).all()


def test_too_few_injections_are_unconverged(catalogue, tmp_path):
    path = write_injections(tmp_path / "few.h5", np.random.default_rng(0), size=6000, masses=(1.0, 2.8))
    narrow = {"means": [1.4], "widths": [0.02], "fractions": [1.0]}
    events = [without_tides(tmp_path, f"e{n}", (1.45, 1.35), np.random.default_rng(n)) for n in range(8)]
    found = constrain(events, population=narrow, population_priors=FIXED, task={"injections": path})
    assert found.status == "unconverged" and "use more injections" in found.reason and not found.parameters


def test_bad_input_is_named(tmp_path):
    rng = np.random.default_rng(0)
    light, heavy = (without_tides(tmp_path, *own, rng) for own in (("light", (1.5, 1.3)), ("heavy", (9, 1.4))))
    holes = light | {"source": "bbh", "counterpart": {"minimum_ejecta_mass": 0.01}}
    partial = write_injections(tmp_path / "partial.h5", rng, size=20_000, masses=(1.0, 1.5))
    slow = write_injections(tmp_path / "slow.h5", rng, size=2000, largest_spin=0.01)
    for events, settings, message in (
        ([light, heavy], {}, "No population in the prior allows heavy as bns"),
        ([holes, heavy], {}, "light: event.counterpart has ejecta, and source=bbh"),
        ([light], {"task": {"injections": partial, "infer_population": True}}, "partial.h5 does not cover"),
        ([light, heavy], {"task": {"injections": slow}}, "slow.h5 does not cover the population: as a bns"),
        ([light, heavy], {"task": {"injections": light["posterior"]}}, "light.npz cannot be read as HDF5"),
        ([light, heavy], {"task": {"injections": slow, "infer_population": False}}, "needs task.infer_population"),
        ([light, heavy], {"population_priors": {"widths": [0.3, 0.1]}}, r"widths must be \[low, high\]"),
    ):
        with pytest.raises(InputError, match=message):
            constrain(events, population=GAUSSIAN, **settings)
