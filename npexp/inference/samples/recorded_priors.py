"""The bilby priors that a result records, read as text, and the law that they amount to."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from npexp.errors import InputError
from npexp.inference.settings import SAMPLING_LAWS
from npexp.text_numbers import NUMBER

_IN_COMPONENTS = {"mass_ratio": "UniformInComponentsMassRatio"}
_LAWS = {
    "masses": [
        ("detector_frame_components", {"chirp_mass": "UniformInComponentsChirpMass", **_IN_COMPONENTS}),
        ("detector_frame_components", {"mass_1": "Uniform", "mass_2": "Uniform"}),
        ("source_frame_components", {"chirp_mass_source": "UniformInComponentsChirpMass", **_IN_COMPONENTS}),
        ("source_frame_components", {"mass_1_source": "Uniform", "mass_2_source": "Uniform"}),
        ("chirp_mass_and_ratio", {"chirp_mass": "Uniform", "mass_ratio": "Uniform"}),
    ],
    "tides": [
        ("components", {"lambda_1": "Uniform", "lambda_2": "Uniform"}),
        ("components", {"lambda_1": "Uniform"}),
        ("components", {"lambda_2": "Uniform"}),
        ("lambda_tilde", {"lambda_tilde": "Uniform", "delta_lambda_tilde": "Uniform"}),
        ("lambda_tilde", {"lambda_tilde": "Uniform"}),
    ],
}
_NEGLIGIBLE_START = 0.02
"""Of a prior on Λ, against its end. Below its start the samples say nothing, which would pass for no likelihood."""


@dataclass(frozen=True)
class RecordedPrior:
    kind: str
    """The name of its class in bilby."""
    minimum: float = -np.inf
    maximum: float = np.inf


def as_text(value: Any) -> str:
    """Of a string as HDF5 and JSON hold it, which may be in an array of one."""
    value = value[()] if isinstance(value, h5py.Dataset) else value
    value = value[0] if isinstance(value, list | np.ndarray) and len(value) == 1 else value
    return value.decode() if isinstance(value, bytes) else str(value)


def read_priors(priors: Any) -> dict[str, RecordedPrior]:
    """From bilby's JSON, or from each prior's `repr`."""
    priors = json.loads(as_text(priors)) if isinstance(priors, h5py.Dataset) else priors
    return {name: _read_prior(name, law) for name, law in priors.items() if not name.startswith("__")}


def _read_prior(name: str, law: Any) -> RecordedPrior:
    if isinstance(law, dict):
        kind, arguments = str(law.get("__name__")), law.get("kwargs", {})
    else:
        text = as_text(law.attrs.get(name) if isinstance(law, h5py.Group) else law).strip()
        kind = "DeltaFunction" if NUMBER.fullmatch(text) else text.partition("(")[0].rpartition(".")[2]
        arguments = dict(re.findall(r"\b(minimum|maximum)=(?:np\.float64\()?([\w.+-]+)", text)[::-1])
    limits = {key: float(arguments[key]) for key in ("minimum", "maximum") if NUMBER.fullmatch(str(arguments.get(key)))}
    return RecordedPrior(kind, **limits)


def sampled(priors: dict[str, RecordedPrior]) -> dict[str, RecordedPrior]:
    return {name: prior for name, prior in priors.items() if prior.kind not in ("Constraint", "DeltaFunction")}


def recorded_law(priors: dict[str, RecordedPrior], key: str, path: str | Path) -> str:
    """One of `SAMPLING_LAWS[key]`: the first, if no priors are recorded."""
    if not sampled(priors):
        return SAMPLING_LAWS[key][0]
    parameters = {name for _, kinds in _LAWS[key] for name in kinds}
    own = {name: prior for name, prior in sampled(priors).items() if name in parameters}
    found = {name: prior.kind for name, prior in own.items()}
    law = next((law for law, kinds in _LAWS[key] if kinds == found), None)
    cut = key == "tides" and any(prior.minimum > _NEGLIGIBLE_START * prior.maximum for prior in own.values())
    if law is None or cut:
        given = ", ".join(f"{name} {prior.kind} from {prior.minimum:g}" for name, prior in own.items())
        raise InputError(
            f"{path} records a prior on its {key} ({given or 'through other parameters'}) that npexp cannot divide "
            f"out: set event.sampling_prior.{key}."
        )
    return law
