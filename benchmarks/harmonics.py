"""The default waveform on real events: classifications, independent evidences, error bars, and the cost.

python benchmarks/harmonics.py FOLDER [events samples weak strong cost]

`strong` runs cogwheel, for about 40 minutes, unless FOLDER/cogwheel.json holds its result.
"""

import json
import logging
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from against_peers import peer
from measure import REFERENCE, SHARED, summaries
from measure import npexp as command

import npexp
from npexp.arrays import row, select
from npexp.gw.bilby_likelihoods import exact_ln_likelihood
from npexp.gw.fast_likelihood import DistancePrior, FastLikelihood
from npexp.gw.model import PARAMETERS
from npexp.gw.simulation import INJECTION_PARAMETERS
from npexp.inference.fast import run_fast
from npexp.inference.problem import Problem
from npexp.inference.target.binaries import time_prior
from npexp.priors.common import CommonPriors
from npexp.priors.sources import Source
from npexp.priors.uninformed import UninformedPrior
from npexp.weights import ln_mean_and_error

DATA, SEEDS, REWEIGHTED = SHARED / "data", 20, 600
SHORT = ["event.duration=16", "event.local_only=true"]
EVENTS = {"GW170817": SHORT, "GW190425": SHORT, "GW230529": SHORT, "ref_gw190814": [], "ref_gw151226": []}
SHOWN = ("mass_1_source", "mass_2_source", "chi_eff", "luminosity_distance")
SMALLEST_RATIO = 0.05


def classified(folder, name, *arguments):
    sweep = ["-m", *REFERENCE, "experiment=classify", *arguments, f"hydra.sweep.dir={name}"]
    cost = command(folder, *sweep, paper=False)
    for file in ("source_probabilities.csv", "averaged_intervals.csv"):
        table = pd.read_csv(folder / name / file).dropna(axis=1, how="all")
        print((table[table.parameter.isin(SHOWN)] if "parameter" in table else table).round(3).to_csv(index=False))
    print(f"{name}: {cost}", [(run["status"], run["ln_bayes_factor"]) for run in summaries(folder / name)], flush=True)


def events(folder):
    for name, overrides in EVENTS.items():
        classified(folder, name, f"event={name}", *overrides)


def samples(folder):
    """To be set beside GW230529 of `events`."""
    for source in ("nsbh", "bbh"):
        run = [*REFERENCE, "event=GW230529", *SHORT, f"source={source}", "population=uninformed"]
        command(folder, *run, "waveform=XPHM_matter", f"hydra.run.dir=uninformed_{source}", paper=False)
        classified(folder, f"samples_{source}", f"event.posterior=uninformed_{source}/result.hdf5")
    classified(folder, "GW200105", "event.posterior=posteriors/GW200105_pyEFPE.h5")


def reference_event(name, **keys):
    return npexp.load_event(SHARED / f"reference/conf/event/{name}.yaml", data_dir=DATA, **keys)


def weak(folder):
    """A posterior under the main harmonic, reweighted by bilby's exact likelihood with and without the others."""
    for name, source in (("ref_gw151226", "bbh"), ("ref_gw230529", "nsbh")):
        event = reference_event(name, cache_dir=folder / "outputs/cache")
        main, ours = (npexp.infer(event, source, prior="direct", waveform=own) for own in ("XP_matter", "XPHM_matter"))
        draws = select({key: main.samples[key] for key in INJECTION_PARAMETERS}, slice(REWEIGHTED))
        event = replace(event, chirp_mass=ours.details["analysed"]["chirp_mass"])
        with_them, without = (exact_ln_likelihood(own, draws) for own in (event, replace(event, waveform="XP_matter")))
        shift, error = ln_mean_and_error(np.exp(with_them - without))
        print(
            f"{name}: {ours.ln_bayes_factor:.3f} ± {ours.ln_bayes_factor_error:.3f}; by reweighting "
            f"{main.ln_bayes_factor + shift:.3f} ± {np.hypot(error, main.ln_bayes_factor_error):.3f}; without "
            f"harmonics {main.ln_bayes_factor:.3f}",
            flush=True,
        )


def strong(folder):
    """GW190814 under cogwheel's priors, from 46 Hz, where every harmonic fits in the segment as cogwheel assumes."""
    keys = {"minimum_frequency": 46, "chirp_mass": [6.2, 6.65], "luminosity_distance": [1, 1000]}
    event, holes = reference_event("ref_gw190814", waveform="IMRPhenomXPHM", **keys), Source("bbh")
    event.save(folder / "gw190814.npz")

    def cogwheel(*arguments):
        return peer("cogwheel_harmonics.py", folder / "gw190814.npz", str(SMALLEST_RATIO), *arguments).splitlines()[-1]

    if not (record := folder / "cogwheel.json").exists():
        record.write_text(cogwheel())
    theirs = json.loads(record.read_text())
    # cogwheel rescales each spectrum to the strain, and its splines leave out the band's first and last bin.
    inner = replace(event.segment, minimum_frequency=46.05, maximum_frequency=399.95)
    psd = event.psd[:, 1:-1] * np.square(theirs["asd_drift"])[:, None]
    event = replace(event, segment=inner, strain=event.strain[:, 1:-1], psd=psd)
    volume = {"distribution": "PowerLaw", "alpha": 2, "minimum": 1, "maximum": 1000}
    laws = {"black_hole_spin": [0, 1], "luminosity_distance": volume}
    common = CommonPriors.build(holes, event.trigger_time, event.luminosity_distance, laws)
    problem, started = (
        Problem(event, UninformedPrior(holes, event.chirp_mass, SMALLEST_RATIO), common),
        time.process_time(),
    )
    runs = [run for seed in range(SEEDS) if (run := run_fast(problem, seed=seed)).status == "ok"]
    each = (time.process_time() - started) / sum(run.effective_sample_size for run in runs)
    values, errors = np.array([(run.ln_bayes_factor, run.ln_bayes_factor_error) for run in runs]).T
    scatter, error, their_each = (
        values.std(ddof=1),
        np.sqrt(np.mean(errors**2)),
        theirs["cpu"] / theirs["effective_size"],
    )
    print(f"cogwheel, without its set-up: {1e3 * their_each:.0f} ms an effective sample; {theirs}")
    print(f"npexp, with its exploration: {1e3 * each:.1f} ms, 1/{their_each / each:.0f} of that")
    print(f"{len(runs)} of {SEEDS} ok; ln B {values.mean():.3f}, scatter {scatter:.4f}, reported {error:.4f}")
    print({name: runs[0].parameters[name] for name in ("mass_ratio", "luminosity_distance")}, flush=True)

    draws, rng = select(runs[0].samples, slice(REWEIGHTED)), np.random.default_rng(0)
    (folder / "binaries.json").write_text(json.dumps([row(draws, i) for i in range(REWEIGHTED)]))
    distances = DistancePrior.of(common.priors["luminosity_distance"].cdf, *event.luminosity_distance)
    ours = replace(
        FastLikelihood.around(event, draws, time_prior(common, event)), draws=20_000, distance_prior=distances
    )
    binaries = {name: draws[name] for name in PARAMETERS if name not in ("phase", "luminosity_distance")}
    miss = (
        json.loads(cogwheel(folder / "binaries.json"))
        - ours(binaries, rng.random((REWEIGHTED, ours.random_numbers)))["ln_marginal"]
    )
    shift, error = ln_mean_and_error(np.exp(miss))
    print(f"Under cogwheel's likelihood ln B moves by {shift:+.3f} ± {error:.3f}; ln L by {miss.std():.2f} rms")


def cost(folder):
    """From an empty cache."""
    (folder / "cold").mkdir()
    holes = [*REFERENCE, "event=ref_gw190814", "source=bbh", "waveform=IMRPhenomXPHM", "hydra.run.dir=run"]
    print("GW190814 as two holes:", command(folder / "cold", *holes, paper=False))
    print({name: summaries(folder / "cold/run")[0]["parameters"][name] for name in SHOWN})
    (folder / "cold_sweep").mkdir()
    classified(folder / "cold_sweep", "ref_gw190814", "event=ref_gw190814")


if __name__ == "__main__":
    logging.getLogger("bilby").setLevel(logging.ERROR)
    Path(sys.argv[1]).mkdir(exist_ok=True)
    every = (events, samples, weak, strong, cost)
    for part in [part for part in every if part.__name__ in sys.argv[2:]] or every:
        part(Path(sys.argv[1]).absolute())
