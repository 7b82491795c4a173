"""Neural priors: a trained flow with its coordinates, and the file that holds one."""

from abc import abstractmethod
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from npexp import storage
from npexp.arrays import Array, Columns, inside_unit_interval, ln_standard_normal, select, with_prefix
from npexp.priors.flow_coordinates import MassCoordinates, TideCoordinates, mass_context
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.mass_function import MassFunction
from npexp.priors.mass_table import MassTable
from npexp.priors.masses import MassPrior
from npexp.priors.populations import Population
from npexp.priors.prior import InformedPrior
from npexp.priors.random_pairs import mass_prior
from npexp.priors.sources import Source
from npexp.priors.triangular import TriangularFlow

FILE_KIND = "flow"
PARAMETERS = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2")


class FlowPrior(InformedPrior):
    def __init__(
        self,
        masses: MassPrior,
        settings: FlowSettings,
        tide_coordinates: TideCoordinates,
        mass_coordinates: MassCoordinates,
    ) -> None:
        super().__init__(masses)
        self.settings, self.tide_coordinates, self.mass_coordinates = settings, tide_coordinates, mass_coordinates
        self.state: Columns = {}
        """The trained network's `state_dict`."""
        self.report: dict[str, Any] = {}
        """How training went: `divergences` in bits, `epochs` and the loss `curves`."""

    @abstractmethod
    def network_inputs(self, mass_1: Array, mass_2: Array, tides: Array) -> tuple[Array, ...]:
        """The arguments of the network's `log_prob`, from masses and tide coordinates."""

    @abstractmethod
    def _ln_density(self, mass_1: Array, mass_2: Array, tides: Array) -> Array:
        """The density of masses and tide coordinates."""

    def ln_prob(self, samples: Columns) -> Array:
        """The log density of source-frame masses and the neutron stars' Λ; −inf outside the support."""
        mass_1, mass_2, lambda_1, lambda_2 = (samples[name] for name in PARAMETERS)
        inside = self.masses.inside_bounds(mass_1, mass_2) & np.isfinite(lambda_1 + lambda_2)
        for tide, is_star in zip((lambda_1, lambda_2), self.source.neutron_stars, strict=True):
            inside &= tide > 0 if is_star else tide == 0
        ln_prob = np.full(len(inside), -np.inf)
        if inside.any():
            kept = select({name: samples[name] for name in PARAMETERS}, inside)
            tides, ln_jacobian = self.tide_coordinates.forward(*kept.values())
            ln_prob[inside] = self._ln_density(mass_1[inside], mass_2[inside], tides) + ln_jacobian
        return ln_prob

    @property
    @abstractmethod
    def _network(self) -> Any:
        """Has `ln_density` of the network's inputs, and `from_latent`."""

    def summary(self) -> dict[str, Any]:
        divergences = self.report["divergences"]
        worst = max(divergences.values())
        return {"epochs": self.report["epochs"], "max_js_divergence_bits": worst, "js_divergence_bits": divergences}

    def save(self, path: str | Path) -> None:
        population = asdict(self.masses.population)
        table = population.pop("table") or {}
        header = {
            "source": asdict(self.source),
            "population": population,
            "settings": asdict(self.settings),
            "report": self.report,
        }
        arrays = {
            "m_tov": self.masses.m_tov,
            "weight": self.masses.weight,
            "tide_trend": self.tide_coordinates.trend,
            "tide_scale": self.tide_coordinates.scale,
            "tide_squeeze": np.array(self.tide_coordinates.squeeze),
            "mass_mean": self.mass_coordinates.mean,
            "mass_scale": self.mass_coordinates.scale,
            **{f"network.{name}": values for name, values in self.state.items()},
            **{f"table.{name}": np.asarray(values) for name, values in table.items()},
        }
        storage.save(path, FILE_KIND, header, arrays)


class ConditionalFlowPrior(FlowPrior):
    """Exact masses, and a flow for the tides given the masses."""

    @cached_property
    def _network(self) -> TriangularFlow:
        return TriangularFlow(self.state, self.tide_coordinates.dimensions, self.settings)

    def network_inputs(self, mass_1: Array, mass_2: Array, tides: Array) -> tuple[Array, ...]:
        return tides, mass_context(mass_1, mass_2, self.bounds)

    def _ln_density(self, mass_1: Array, mass_2: Array, tides: Array) -> Array:
        return self.masses.ln_density(mass_1, mass_2) + self._network.ln_density(
            *self.network_inputs(mass_1, mass_2, tides)
        )

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        latent = latent[:, : self.tide_coordinates.dimensions]
        coordinates = self._network.from_latent(*self.network_inputs(mass_1, mass_2, latent))
        return self.tide_coordinates.inverse(mass_1, mass_2, coordinates)


class JointFlowPrior(FlowPrior):
    """One flow for masses and tides. A sampler's latents are the tide coordinates themselves."""

    @cached_property
    def _network(self) -> Any:
        from npexp.priors.networks import TrainedNetwork  # torch is slow to import

        return TrainedNetwork(self.state, self.tide_coordinates.dimensions, self.settings)

    def network_inputs(self, mass_1: Array, mass_2: Array, tides: Array) -> tuple[Array, ...]:
        return (np.column_stack([self.mass_coordinates.forward(mass_1, mass_2)[0], tides]),)

    def _ln_density(self, mass_1: Array, mass_2: Array, tides: Array) -> Array:
        return (
            self._network.ln_density(*self.network_inputs(mass_1, mass_2, tides))
            + self.mass_coordinates.forward(mass_1, mass_2)[1]
        )

    def ln_weight(self, mass_1: Array, mass_2: Array, latent: Array) -> Array:
        inside = self.masses.inside_bounds(mass_1, mass_2)
        ln_weight = np.full(len(inside), -np.inf)
        if inside.any():
            tides = latent[inside, : self.tide_coordinates.dimensions]
            ln_weight[inside] = self._ln_density(mass_1[inside], mass_2[inside], tides) - ln_standard_normal(tides)
        return ln_weight

    def tides(self, mass_1: Array, mass_2: Array, latent: Array) -> Columns:
        return self.tide_coordinates.inverse(mass_1, mass_2, latent[:, : self.tide_coordinates.dimensions])

    def from_unit(self, unit: Array) -> Columns:
        used = unit[:, : 2 + self.tide_coordinates.dimensions]
        coordinates = self._network.from_latent(ndtri(inside_unit_interval(used)))
        mass_1, mass_2 = self.mass_coordinates.inverse(coordinates[:, :2])
        return {"mass_1_source": mass_1, "mass_2_source": mass_2, **self.tides(mass_1, mass_2, coordinates[:, 2:])}


def flow_class(settings: FlowSettings) -> type[FlowPrior]:
    return JointFlowPrior if settings.joint else ConditionalFlowPrior


def load_flow(path: str | Path) -> FlowPrior:
    with storage.opened(path, FILE_KIND) as (header, arrays):
        table = MassTable(tuple(arrays["table.limits"]), arrays["table.density"]) if "table.limits" in arrays else None
        function = header["population"].pop("mass_function", None)
        population = Population(
            **header["population"], table=table, mass_function=function and MassFunction(**function)
        )
        source = Source(**header["source"])
        masses = mass_prior(source, population, arrays["m_tov"], arrays["weight"])
        settings = FlowSettings(**header["settings"])
        tides = (arrays["tide_trend"], arrays["tide_scale"], float(arrays["tide_squeeze"]))
        settings.check()
        flow = flow_class(settings)(
            masses,
            settings,
            TideCoordinates(masses.bounds, source.stars, *tides),
            MassCoordinates(masses.bounds, arrays["mass_mean"], arrays["mass_scale"]),
        )
        flow.state = with_prefix(arrays, "network.")
        flow.report = header["report"]
        shapes = [arrays[name].shape for name in ("m_tov", "weight", "tide_scale")]
        if shapes != [(len(masses.m_tov),)] * 2 + [(len(source.stars),)]:
            raise ValueError("its arrays do not fit together")
        flow.from_unit(np.full((1, len(PARAMETERS)), 0.5))  # finds any fault of the network now
        return flow
