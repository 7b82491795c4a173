"""A hypothesis as a likelihood for bilby's samplers."""

from typing import Any

import bilby
import numpy as np

from npexp.arrays import Array, Columns, one_row, row
from npexp.gw.bilby_likelihoods import multiband_likelihood
from npexp.inference.nested.call_log import CallLog
from npexp.inference.problem import Problem
from npexp.inference.target.space import Space


class UnitLikelihood(bilby.Likelihood):
    """The likelihood times the hypothesis's weight, on the unit cube of a `Space`."""

    def __init__(self, problem: Problem, space: Space, calls: CallLog | None = None) -> None:
        super().__init__()
        self.space, self.calls = space, calls
        self.keys = [f"unit_{name}" for name in space.names]
        self.multiband = multiband_likelihood(
            problem.event, problem.common.priors["geocent_time"], "phase" not in space.given
        )

    def point(self, parameters: dict[str, Any]) -> Array:
        return self.space.from_unit(np.column_stack([parameters[key] for key in self.keys]))

    def with_support(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """bilby's conversion function, for the constraint that the hypothesis allows the point."""
        point = self.point(parameters)
        replayed = self.calls and len(point) == 1 and self.calls.recall(point) not in (None, -np.inf)
        allowed = np.ones(1, bool) if replayed else np.isfinite(self.space.ln_prior(point))
        return {**parameters, "allowed": allowed.astype(float).reshape(np.shape(parameters[self.keys[0]]))}

    def ln_ratios(self, space: Space, points: Array, weighted: bool = False) -> Array:
        """With or without the hypothesis's weight, and −∞ where it has none."""
        allowed, binaries = space.binaries(points)
        ratios = np.full(len(points), -np.inf)
        ratios[allowed] = [
            self.multiband.log_likelihood_ratio({"phase": 0.0, **row(binaries, i)}) for i in range(allowed.sum())
        ]
        ratios[allowed] += binaries["ln_prior"] * weighted
        return ratios

    def log_likelihood(self, parameters: dict[str, Any]) -> float:
        point = self.point(parameters)
        if self.calls and (value := self.calls.recall(point)) is not None:
            return value
        value = float(self.ln_ratios(self.space, point, True)[0])
        if self.calls:
            self.calls.record(point, value)
        return value

    def noise_log_likelihood(self) -> float:
        return 0.0

    def completed(self, binary: dict[str, float], rng: np.random.Generator) -> Columns:
        """A binary with its phase drawn back, if it was summed, and its log likelihood."""
        binary = {"phase": 0.0, **binary}
        polarisations = self.multiband.waveform_generator.frequency_domain_strain(binary)
        products = [
            self.multiband.calculate_snrs(polarisations, detector, parameters=binary)
            for detector in self.multiband.interferometers
        ]
        overlap = sum(product.d_inner_h for product in products)
        if self.multiband.phase_marginalization:
            binary["phase"] = rng.vonmises(np.angle(overlap), abs(overlap)) / 2 % np.pi + np.pi * rng.integers(2)
            overlap *= np.exp(-2j * binary["phase"])
        norm = sum(product.optimal_snr_squared for product in products)
        binary |= {"log_likelihood": overlap.real - norm / 2, "network_matched_filter_snr": overlap.real / norm**0.5}
        return one_row({name: value for name, value in binary.items() if name != "ln_prior"})
