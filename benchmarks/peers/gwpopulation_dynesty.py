"""gwpopulation on the samples and injections of benchmarks/population.py, with the same model, priors and sampler.

python gwpopulation_dynesty.py FOLDER M_TOV [POINTS.csv]

With points, it prints its log likelihood at those and does not sample.
"""

import json
import sys
from pathlib import Path

import bilby
import gwpopulation
import h5py
import numpy as np
import pandas as pd
from astropy.cosmology import Planck15
from dynesty import NestedSampler
from gwpopulation.experimental.jax import JittedLikelihood

gwpopulation.set_backend("jax")
xp = gwpopulation.utils.xp
folder, m_tov = Path(sys.argv[1]), float(sys.argv[2])
NAMES = ["means.0", "means.1", "widths.0", "widths.1", "fractions.0", "pairing_exponent", "heaviest_star"]
LOW, HIGH = np.array([[1, 1, 0.02, 0.02, 0, -4, 1.5], [2.5, 2.5, 1, 1, 1, 12, m_tov]])
LARGEST_SPIN = 0.05
LIVE_POINTS = 200  # npexp has 500, with which this takes over an hour


def masses(dataset, mu_1, mu_2, sigma_1, sigma_2, share, beta, top):
    """Its normalisation cancels against the selection."""

    def star(mass):
        peaks = ((share, mu_1, sigma_1), (1 - share, mu_2, sigma_2))
        return (mass >= 1) * (mass <= top) * sum(w / s * xp.exp(-(((mass - m) / s) ** 2) / 2) for w, m, s in peaks)

    first, second = dataset["mass_1_source"], dataset["mass_2_source"]
    return star(first) * star(second) * (second / first) ** beta


def from_unit(unit):
    unit = unit.copy()
    unit[:2] = 1 - np.cumprod((1 - unit[:2]) ** [0.5, 1])
    return LOW + (HIGH - LOW) * unit


events = json.loads((folder / "events.json").read_text())
posteriors = [pd.DataFrame(dict(np.load(event["posterior"]))).assign(prior=1.0) for event in events]
with h5py.File(folder / "injections.h5") as file:
    found = {name: values[()][file["injections/ifar_gstlal"][()] > 1] for name, values in file["injections"].items()}
    generated = file["injections"].attrs["total_generated"]
spins = np.prod([4 * np.pi * LARGEST_SPIN * sum(found[f"spin{b}{axis}"] ** 2 for axis in "xyz") for b in (1, 2)], 0)
prior = found["sampling_pdf"] * spins / (4 * np.pi * Planck15.differential_comoving_volume(found["redshift"]).value)
data = {"mass_1_source": found["mass1_source"], "mass_2_source": found["mass2_source"], "prior": prior}
data = {name: xp.asarray(values) for name, values in data.items()} | {"total_generated": generated}
models = [bilby.hyper.model.Model([masses], cache=False) for _ in range(2)]
selection = gwpopulation.vt.ResamplingVT(models[0], data, len(posteriors), enforce_convergence=False)
likelihood = JittedLikelihood(
    gwpopulation.hyperpe.HyperparameterLikelihood(posteriors, models[1], selection_function=selection)
)
KEYS = ("mu_1", "mu_2", "sigma_1", "sigma_2", "share", "beta", "top")


def ln_likelihood(values):
    value = likelihood.log_likelihood_ratio(dict(zip(KEYS, values.tolist(), strict=True)))
    return value if abs(value) < 1e30 else -np.inf


columns = [f"population.{name}" for name in NAMES]
if sys.argv[3:]:
    points = pd.read_csv(sys.argv[3])[columns].to_numpy()
    print(json.dumps([float(ln_likelihood(values)) for values in points]))
    sys.exit()
sampler = NestedSampler(
    ln_likelihood, from_unit, len(KEYS), LIVE_POINTS, sample="rwalk", rstate=np.random.default_rng(0)
)
sampler.run_nested(dlogz=0.5, print_progress=False)
print(f"ln evidence {sampler.results.logz[-1]:.2f} ± {sampler.results.logzerr[-1]:.2f}")
pd.DataFrame(sampler.results.samples_equal(), columns=columns).to_csv(folder / "gwpopulation.csv", index=False)
