"""The sampler on targets whose evidence is known. Each is a normalised density, so its ln Z is zero."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from npexp.inference.result import Posterior, Result
from npexp.inference.sampler import adapting, measuring, sample, stopping
from npexp.inference.sampler.adapting import Adapting
from npexp.inference.sampler.proposal import Proposal
from npexp.inference.sampler.target import Coordinates, Target
from npexp.inference.settings import FastSettings
from npexp.weights import pareto_shape

SEEDS = 20


class Density(Target):
    def __init__(self, ln_density, dimensions):
        self.ln_density, self.space = ln_density, Coordinates(dimensions)

    def __call__(self, points, random):
        return {"ln_prior": np.zeros(len(points)), "ln_marginal": self.ln_density(points) - self.space.ln_base(points)}


def ln_normal(points, mean, width):
    return stats.norm.logpdf(points, mean, width).sum(axis=1)


def gaussian(points):
    """Its axes are not the coordinates', and its widths differ thirtyfold."""
    size = points.shape[1]
    return ln_normal((points - 0.7) @ stats.ortho_group.rvs(size, random_state=0), 0, np.geomspace(0.01, 0.3, size))


def ridge(points):
    """A parabola along no coordinate, which leaves its tangent by forty times its thickness within two widths."""
    straight = points @ stats.ortho_group.rvs(points.shape[1], random_state=0)
    straight[:, 1] -= straight[:, 0] ** 2 - 0.5
    return ln_normal(straight, 0, np.r_[0.5, 0.025, np.full(points.shape[1] - 2, 0.3)])


def two_modes(points):
    """Twenty widths apart, with 30% and 70% of the weight."""
    offset = np.r_[1.0, 1.0, np.zeros(points.shape[1] - 2)]
    return np.logaddexp(np.log(0.3) + ln_normal(points, -offset, 0.14), np.log(0.7) + ln_normal(points, offset, 0.14))


def run(target, seed, settings=None):
    rng = np.random.default_rng(seed)
    return sample(Adapting(target, Proposal.base(target.space)), settings or FastSettings(), rng)


@pytest.mark.parametrize("dimensions", [4, 12])
@pytest.mark.parametrize("density", [gaussian, ridge, two_modes])
def test_the_evidence_is_right_within_its_error(density, dimensions):
    runs = [run(Density(density, dimensions), seed) for seed in range(SEEDS)]
    assert [verdict.faults for _, verdict in runs] == [()] * SEEDS
    scores = np.array([state.evidence[0] / state.evidence[1] for state, _ in runs])
    assert abs(scores.mean()) < 3.5 / np.sqrt(SEEDS)
    assert 1e-3 < stats.chi2.cdf(np.square(scores).sum(), SEEDS) < 1 - 1e-3


def test_each_mode_gets_its_weight():
    state, _ = run(Density(two_modes, 4), 0)
    share = np.average(state.columns["point"][:, 0] < 0, weights=state.weight)
    assert share == pytest.approx(0.3, abs=4 * np.sqrt(0.21 / state.effective_size))


def heavy_tail(points):
    """Its radius has no mean, and a tenth of it lies a hundred times farther out than its core."""
    return stats.multivariate_t(np.zeros(points.shape[1]), 1e-6, df=0.5).logpdf(points)


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tail_that_the_proposals_miss_is_unconverged(seed):
    """The error and the effective size that are asked for are reached, so only the general check can tell."""
    state, verdict = run(Density(heavy_tail, 4), seed, FastSettings(1.0, 1, max_calls=40_000))
    assert state.evidence[1] < 1 and "drawn too seldom" in verdict.faults[0]
    faults = {"not_converged": verdict.faults[0]}
    assert Result.judged(faults, *state.evidence, Posterior({}, {}, 1), {}).status == "unconverged"


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_the_pareto_shape(shape):
    weight = stats.genpareto.rvs(shape, size=100_000, random_state=0)
    assert pareto_shape(weight) == pytest.approx(shape, abs=3.5 * (1 + shape) / np.sqrt(3 * np.sqrt(len(weight))))


def test_halves_that_disagree_are_a_fault():
    state, verdict = run(Density(gaussian, 4), 0)
    grown = replace(state, own_terms=(*state.own_terms[:-1], 1.5 * state.own_terms[-1]), calls=10**6)
    assert not verdict.faults and "two halves" in stopping.verdict(grown, FastSettings()).faults[0]


def test_a_step_leaves_its_state_as_it_was():
    target = Density(ridge, 4)
    first = adapting.step(Adapting(target, Proposal.base(target.space)), np.random.default_rng(0))[0]
    second = measuring.Measuring(target=target, proposal=first.proposal, guide=first.pool)
    for step, state in ((adapting.step, first), (measuring.step, second)):
        once, again = (step(state, np.random.default_rng(1), 500)[0] for _ in range(2))
        assert once.calls == again.calls == state.calls + 500
        np.testing.assert_array_equal(once.proposal.means, again.proposal.means)
    assert len(first.pool.ln_weight) == first.calls and not second.terms


class Misleading(Density):
    """Until it is made final, it has a higher peak elsewhere."""

    def __call__(self, points, random):
        columns = super().__call__(points, random)
        false = 30 + ln_normal(points, -1.0, 0.1) - self.space.ln_base(points)
        return columns | {"ln_marginal": np.logaddexp(columns["ln_marginal"], false)}

    def sharpened(self, draws, power):
        return self if power else Density(self.ln_density, self.space.dimensions)


def test_a_rough_target_does_not_mislead_the_result():
    state, verdict = run(Misleading(gaussian, 4), 0)
    assert (
        not verdict.faults and not state.shortcuts and state.evidence[0] == pytest.approx(0, abs=4 * state.evidence[1])
    )


def test_a_proposal_covers_both_sides_of_a_fold_when_it_saw_one():
    space, rng = Coordinates(3), np.random.default_rng(0)
    space.fold = 1
    points = rng.normal([0, 1.5, 0], 0.2, (2000, 3))
    proposal = Proposal.fit(space, points, np.full(2000, 1 / 2000), rng)
    draws = proposal.draw(200_000, rng)
    for side in (1, -1):
        ratios = np.exp(ln_normal(draws, [0, 1.5 * side, 0], 0.2) - proposal.ln_density(draws, {}))
        assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / np.sqrt(len(draws))) and ratios.std() < 6


class Screened(Density):
    """Its rough twin is too narrow, off centre, and blind to a tenth of the posterior."""

    evaluated = 0

    def __call__(self, points, random):
        Screened.evaluated += len(points)
        return super().__call__(points, random)

    @property
    def rough(self):
        def misjudged(points):
            return np.where(points[:, 0] > 0.38, -np.inf, ln_normal(points, 0.05, 0.27))

        return Density(misjudged, self.space.dimensions), 0.1


def test_screening_by_a_wrong_stand_in_leaves_the_evidence_and_the_posterior_right():
    Screened.evaluated = 0
    target = Screened(lambda points: ln_normal(points, 0, 0.3), 4)
    runs = [run(target, seed, FastSettings(0.05, 500))[0] for seed in range(SEEDS)]
    scores = np.array([state.evidence[0] / state.evidence[1] for state in runs])
    assert abs(scores.mean()) < 3.5 / np.sqrt(SEEDS)
    assert 1e-3 < stats.chi2.cdf(np.square(scores).sum(), SEEDS) < 1 - 1e-3
    shares = [np.average(state.columns["point"][:, 0] > 0.38, weights=state.weight) for state in runs]
    assert np.mean(shares) == pytest.approx(stats.norm.sf(0.38 / 0.3), abs=4 * stats.sem(shares))
    assert Screened.evaluated < sum(state.calls for state in runs)
