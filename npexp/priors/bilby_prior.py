"""A neural prior inside a plain bilby script."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import bilby
import numpy as np
from bilby.core.prior import Constraint, DeltaFunction, Prior
from bilby.gw.prior import CBCPriorDict

from npexp.cosmology import redshift_at
from npexp.errors import InputError, require
from npexp.priors.binary import chirp_mass_of
from npexp.priors.flow import PARAMETERS, FlowPrior, load_flow

_RIVALS = (
    "mass_1", "mass_2", "chirp_mass", "chirp_mass_source", "mass_ratio", "symmetric_mass_ratio", "total_mass",
    "total_mass_source", "lambda_tilde", "delta_lambda_tilde",
)  # fmt: skip
_BATCH, _DRAWS_INSIDE, _MOST_DRAWS = 50_000, 10_000, 2_000_000


def load_bilby_priors(path: str | Path, others: Mapping[str, Any] | None = None) -> "NeuralPriorDict":
    """A prior dictionary with the flow's source-frame masses and tides. Add the other parameters to it."""
    flow = load_flow(path)
    limits = dict(zip(PARAMETERS, (*flow.bounds, (0.0, np.inf), (0.0, np.inf)), strict=True))
    members: dict[str, Any] = {
        name: NeuralParameter(str(Path(path).resolve()), name, *limits[name]) for name in _learnt(flow)
    }
    for member in members.values():
        member._flow = flow
    members |= {name: DeltaFunction(0.0, name) for name in PARAMETERS if name not in members}
    return NeuralPriorDict({**(others or {}), **members})


def convert_parameters(parameters: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A waveform generator's `parameter_conversion`: bilby's for neutron stars, with a fast redshift."""
    given = dict(parameters)
    if "luminosity_distance" in given and "redshift" not in given:
        given["redshift"] = redshift_at(given["luminosity_distance"], bilby.gw.cosmology.get_cosmology())
    converted = bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters(given)[0]
    return converted, [name for name in converted if name not in parameters]


def _learnt(flow: FlowPrior) -> list[str]:
    return [*PARAMETERS[:2], *(f"lambda_{body}" for body in flow.source.stars)]


class NeuralParameter(Prior):
    """One parameter of a flow. It has no distribution of its own, and says so if it is asked for one."""

    def __init__(self, path: str, name: str, minimum: float, maximum: float) -> None:
        super().__init__(name=name, minimum=minimum, maximum=maximum)
        self.path = path
        self._flow: FlowPrior | None = None

    def load(self) -> FlowPrior:
        """Only on use, so that a saved result opens even where the flow's file is missing."""
        self._flow = self._flow or load_flow(self.path)
        return self._flow

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NeuralParameter) and (self.path, self.name) == (other.path, other.name)

    def __repr__(self) -> str:
        """A line of a prior file. bilby's reader drops spaces, and splits at commas and brackets."""
        limits = f"minimum={float(self.minimum)}, maximum={float(self.maximum)}"
        return f"{__name__}.{type(self).__name__}(path='{quote(self.path)}', name='{self.name}', {limits})"

    @classmethod
    def from_repr(cls, string: str) -> Any:
        parameter = super().from_repr(string)
        parameter.path = unquote(parameter.path)
        return parameter

    def rescale(self, *_: Any) -> Any:
        raise InputError(
            f"{self.name} is part of a joint neural prior. Keep it in the dictionary that load_bilby_priors "
            f"returned, and add your other priors to that one. Read a prior file with {__name__}.NeuralPriorDict."
        )

    prob = ln_prob = cdf = rescale


class NeuralPriorDict(CBCPriorDict):
    """Treats the flow's parameters jointly. It keeps no state between calls, and matches values by name."""

    def __missing__(self, key: str) -> str:
        """bilby's HDF5 reader decodes a prior dictionary, then asks it for these to rebuild it in its own class."""
        return {"__module__": __name__, "__name__": type(self).__name__}[key]

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self._cached_normalizations: dict[tuple[str, ...], float] = {}

    def _flow(self, keys: Iterable[str], whole: bool = True) -> FlowPrior | None:
        """The flow, if any of these keys belongs to it."""
        keys = list(keys)
        member = next((self[key] for key in keys if isinstance(self[key], NeuralParameter)), None)
        if member is None:
            return None
        flow = member.load()
        names = _learnt(flow)
        require(
            all(getattr(self.get(name), "path", None) == member.path for name in names),
            f"A neural prior's parameters ({', '.join(names)}) cannot be replaced or removed one by one.",
        )
        require(not whole or set(names) <= set(keys), f"A neural prior needs all of {', '.join(names)} at once.")
        rivals = [name for name in _RIVALS if name in self and not isinstance(self[name], Constraint)]
        require(not rivals, f"The neural prior sets the masses and tides: remove {rivals}, or make them Constraints.")
        return flow

    @property
    def minimum_chirp_mass(self) -> float:
        """In the detector frame, where no binary is lighter than in its own."""
        window = self["chirp_mass"].minimum if "chirp_mass" in self else 0.0
        return float(max(window, chirp_mass_of(*(self[name].minimum for name in PARAMETERS[:2]))))

    @property
    def minimum_component_mass(self) -> float:
        return float(self["mass_2_source"].minimum)

    def default_conversion_function(self, sample: dict[str, Any]) -> dict[str, Any]:
        """Gives constraints the masses that they may name, such as a window on `chirp_mass`."""
        constraints = set(self.constraint_keys)
        if not constraints:
            return sample
        converted = bilby.gw.conversion.generate_tidal_parameters(
            bilby.gw.conversion.generate_mass_parameters(
                bilby.gw.conversion.generate_mass_parameters(convert_parameters(self._fixed() | dict(sample))[0]),
                source=True,
            )
        )
        unknown = constraints - set(converted)
        require(not unknown, f"Constraints on {sorted(unknown)} need a conversion_function that computes them.")
        return {**sample, **converted}

    def normalize_constraint_factor(self, keys: tuple[str, ...], *_: Any, **__: Any) -> float:
        """To 1%, or as well as the most draws allow. bilby's own cost grows as the square of a window's narrowness."""
        if not self.constraint_keys:
            return 1.0
        if keys not in self._cached_normalizations:
            inside = drawn = 0
            while inside < _DRAWS_INSIDE and drawn < _MOST_DRAWS:
                inside += int(np.sum(self.evaluate_constraints(self.sample_subset(keys, _BATCH))))
                drawn += _BATCH
            require(inside, f"None of {drawn:,} draws from the prior meets the constraints on {self.constraint_keys}.")
            self._cached_normalizations[keys] = drawn / inside
        return float(self._cached_normalizations[keys])

    def _fixed(self) -> dict[str, Any]:
        self.convert_floats_to_delta_functions()
        return {key: prior.peak for key, prior in self.items() if isinstance(prior, DeltaFunction)}

    def _required(self, key: str) -> list[str]:
        return list(getattr(self[key], "required_variables", ()))

    def _with_conditions(self, keys: Iterable[str]) -> list[str]:
        """These keys and those that they are conditional on, each after its own conditions."""
        graph, waiting = dict[str, list[str]](), list(keys)
        for key in waiting:
            if key not in graph:
                graph[key] = self._required(key)
                lacking = [name for name in graph[key] if name not in self or isinstance(self[name], Constraint)]
                require(not lacking, f"The prior on {key} is conditional on {lacking}, which must have priors too.")
                waiting += graph[key]
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise InputError(f"The priors on {error.args[1][1:]} are conditional on one another.") from None

    def _conditions(self, key: str, values: Mapping[str, Any]) -> dict[str, Any]:
        if not (names := self._required(key)):
            return {}
        known = self._fixed() | dict(values)
        require(set(names) <= set(known), f"The prior on {key} is conditional, so it needs values of {names} too.")
        return {name: known[name] for name in names}

    def rescale(self, keys: Iterable[str], theta: Iterable[Any]) -> list[Any]:
        unit = dict(zip(keys, theta, strict=True))
        flow = self._flow(unit)
        values = _rescale(flow, unit) if flow else {}
        for key in self._with_conditions(unit):
            if key in unit and key not in values:
                values[key] = self[key].rescale(unit[key], **self._conditions(key, values))
        return [values[key] for key in unit]

    def sample_subset(self, keys: Iterable[str] = (), size: Any = None) -> dict[str, Any]:
        self.convert_floats_to_delta_functions()
        keys = [key for key in keys if not isinstance(self[key], Constraint)]
        needed = self._with_conditions(keys)
        flow = self._flow(needed, whole=False)
        rng = bilby.core.utils.random.rng
        values = _rescale(flow, {name: rng.uniform(0, 1, size) for name in _learnt(flow)}) if flow else {}
        for key in needed:
            if key not in values:
                values[key] = self[key].sample(size, **self._conditions(key, values))
        return {key: values[key] for key in keys}

    def _ln_probs(self, sample: Mapping[str, Any]) -> Any:
        flow = self._flow(sample)
        names = _learnt(flow) if flow else []
        terms = [self[key].ln_prob(sample[key], **self._conditions(key, sample)) for key in sample if key not in names]
        if flow:
            columns = np.broadcast_arrays(*(np.asarray(sample[n] if n in names else 0, float) for n in PARAMETERS))
            flat = {name: values.ravel() for name, values in zip(PARAMETERS, columns, strict=True)}
            terms.append(flow.ln_prob(flat).reshape(columns[0].shape))
        return np.broadcast_arrays(*terms)

    def ln_prob(self, sample: Mapping[str, Any], axis: int | None = None, normalized: bool = True) -> Any:
        return self.check_ln_prob(sample, np.sum(self._ln_probs(sample), axis=axis), normalized=normalized)

    def prob(self, sample: Mapping[str, Any], **kwargs: Any) -> Any:
        return self.check_prob(sample, np.exp(np.sum(self._ln_probs(sample), **kwargs)))


def _rescale(flow: FlowPrior, unit: Mapping[str, Any]) -> dict[str, Any]:
    names = _learnt(flow)
    columns = np.broadcast_arrays(*(np.asarray(unit[name], float) for name in names))
    cube = np.full((columns[0].size, len(PARAMETERS)), 0.5)
    cube[:, : len(names)] = np.column_stack([values.ravel() for values in columns])
    draws = flow.from_unit(cube)
    return {name: draws[name].reshape(columns[0].shape)[()] for name in names}
