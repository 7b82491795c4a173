"""The columns of LALInference and PyCBC, under bilby's names. The masses of both are in the detector frame."""

import numpy as np

from npexp.arrays import Columns

_ANY = {
    "mc": "chirp_mass", "mchirp": "chirp_mass", "mc_source": "chirp_mass_source", "srcmchirp": "chirp_mass_source",
    "srcmass1": "mass_1_source", "srcmass2": "mass_2_source", "dist": "distance", "dl": "distance",
    "lambdat": "lambda_tilde", "dlambdat": "delta_lambda_tilde", "delta_lambda": "delta_lambda_tilde",
}  # fmt: skip
_LALINFERENCE = {
    "m1": "mass_1", "m2": "mass_2", "q": "mass_ratio", "distance": "luminosity_distance", "time": "geocent_time",
}  # fmt: skip
_PYCBC = {"mass1": "mass_1", "mass2": "mass_2", "distance": "luminosity_distance", "tc": "geocent_time"}
_LIKELIHOODS = ("logl", "deltalogl", "log_likelihood")
_LALINFERENCE_MARKS = {"deltalogl", "nulllogl", "logprior", "logpost", "mc", "dist", "lambdat", "lambda1"}
_WIDEST_POSTERIOR = 30
"""In ln L, from the best sample to the 10% quantile. Raw nested samples reach down to the noise."""
NAMES = {"srcmass1", "srcmass2", "lambdat", "dlambdat"}
HINTS = {*_ANY, *_LALINFERENCE, *_PYCBC, *_LIKELIHOODS, "logdistance"} - NAMES
"""The other columns that are read here. In another program's file these names may mean anything."""


def translated(names: list[str], columns: Columns) -> Columns:
    """`names` are all of the file's, of which `columns` are some."""
    columns = _renamed(columns, _ANY)
    if not _LALINFERENCE_MARKS & set(names):
        return columns
    likelihood = next((columns[name] for name in _LIKELIHOODS if name in columns), None)
    # Its `logw` is a shell's prior volume, left over from before the samples were drawn with equal weights.
    if likelihood is not None and likelihood.max() - np.quantile(likelihood, 0.1) < _WIDEST_POSTERIOR:
        columns.pop("logw", None)
    if not {"logl", "deltalogl"} & set(names):
        return columns
    if "logdistance" in columns:
        columns.setdefault("distance", np.exp(columns["logdistance"]))
    return _renamed(columns, _LALINFERENCE)


def from_pycbc(columns: Columns, file_type: str) -> Columns:
    """Its q is m1/m2. `logwt` weighs a nested sampler's raw output, and is left over in a posterior drawn from that."""
    columns = _renamed(columns, _PYCBC)
    if "q" in columns:
        columns["mass_ratio"] = 1 / columns["q"]
    if file_type == "posterior_file":
        columns.pop("logwt", None)
    return _renamed(columns, {"logwt": "log_weight"}) if file_type in ("dynesty_file", "nessai_file") else columns


def _renamed(columns: Columns, names: dict[str, str]) -> Columns:
    """A column that has bilby's name already is preferred."""
    ours = {name: values for name, values in columns.items() if name not in names}
    return {names[name]: values for name, values in columns.items() if name in names} | ours
