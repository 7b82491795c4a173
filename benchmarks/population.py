"""The EOS and the population together: the figures of docs/population_inference.md.

python benchmarks/population.py FOLDER [strain wrong levels peer likelihoods growth]

`peer` installs gwpopulation into .venv-peers.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import npexp, summaries
from scipy.stats import kstest

import npexp as library
from npexp.eos.eos_set import EOSSet
from npexp.inference.hierarchical.catalogue import Averaged
from npexp.inference.hierarchical.model import PopulationModel
from npexp.inference.settings import PopulationPriors
from npexp.parallel import each
from npexp.priors.populations import DOUBLE_GAUSSIAN
from npexp.priors.sources import Source
from npexp.report.terminal import describe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mock_catalogue import detections, write_injections

ONE_EOS = ["eos_set=tabulated", "eos_set.names=[MPA1]"]
FIFTY = ["task=constrain", "events=[fifty/events.json]", "task.snr_threshold=12"]
CATALOGUES, EVENTS_EACH = 40, 10
LARGEST_LAMBDA = 50_000.0  # the stiffest EOSs pass 5000 at one solar mass


def run(folder, name, *arguments):
    """Unless the folder has its result already."""
    cost = (
        ""
        if (folder / name / "summary.json").exists()
        else npexp(folder, *arguments, f"hydra.run.dir={name}", check=False)
    )
    (found,) = summaries(folder / name)
    print(f"{name}: {cost}\n{describe(found)}\n  {found.get('ln_likelihood_variance', '')}", flush=True)
    return found


def strain(folder):
    run(folder, "truth", "task=eos", *ONE_EOS)
    simulation = ["campaign.size=50", "campaign.network=O5", "campaign.snr_threshold=12", "campaign.analyse=false"]
    run(folder, "fifty", "task=campaign", *ONE_EOS, "population=double_gaussian", *simulation)
    run(folder, "new_events", *FIFTY, "population=double_gaussian")
    run(folder, "explored", *FIFTY, "population=double_gaussian")


def wrong(folder):
    as_drawn = ["eos_set.draw_more=false", "task.smallest_effective_size=10"]
    run(folder, "fixed", *FIFTY, "population=uniform", "task.infer_population=false", *as_drawn)


def prior_set(folder):
    if not (folder / "psrs").exists():
        npexp(folder, "task=eos", "hydra.run.dir=psrs")
    return EOSSet.load(folder / "psrs/eos_set.npz")


def mock_events(folder, population, heaviest_star, eos_set, eos, count, rng, size=5000):
    folder.mkdir(exist_ok=True)
    found = detections(
        lambda first, second: np.exp(population.ln_pair_density(first, second, [1, 2])),
        heaviest_star,
        eos_set,
        eos,
        count,
        rng,
    )
    paths = (folder / f"event_{number}.npz" for number in range(count))
    return [
        event.entry(path, rng, size, LARGEST_LAMBDA, source="bns") for path, event in zip(paths, found, strict=True)
    ]


def one_catalogue(folder, number):
    """The truths' credible levels, for an EOS and a population that are drawn from their priors."""
    eos_set, rng = prior_set(folder), np.random.default_rng([number, *b"levels"])
    eos = rng.choice(len(eos_set), p=eos_set.weight)
    model = PopulationModel(DOUBLE_GAUSSIAN, PopulationPriors(), (Source(),), eos_set.m_tov[eos])
    values = model.from_unit(rng.random(len(model.names)))
    events = mock_events(
        folder / f"levels_{number}", model.at(values), values[-1], eos_set, eos, EVENTS_EACH, rng, 3000
    )
    task = {"injections": folder / "injections.h5"}
    found = library.constrain(events, eos_set, population="double_gaussian", task=task, seed=number, workers=1)
    print(number, found.status, found.reason or "", flush=True)
    if not found.joint:
        return {}
    truth = {f"population.{name}": value for name, value in zip(model.names, values, strict=True)}
    truth |= {"m_tov": eos_set.m_tov[eos], "radius_1.4": eos_set.at_mass("radius", 1.4)[eos]}
    samples = found.population_samples
    return {
        name: (samples[name] < value).mean() + rng.random() * (samples[name] == value).mean()
        for name, value in truth.items()
    }


def kept_catalogue(folder, number):
    if not (path := folder / f"levels_{number}.json").exists():
        path.write_text(json.dumps(one_catalogue(folder, number)))
    return json.loads(path.read_text())


def levels(folder):
    prior_set(folder)
    write_injections(folder / "injections.h5", np.random.default_rng(0), size=2_000_000, masses=(1.0, 3.6))
    table = pd.DataFrame(each(partial(kept_catalogue, folder), range(CATALOGUES), 2)).dropna()
    table.to_csv(folder / "levels.csv")
    print(
        f"levels: {len(table)} of {CATALOGUES} ok; {((table > 0.05) & (table < 0.95)).mean(axis=None):.1%} within 90%"
    )
    print({name: round(float(kstest(values, "uniform").pvalue), 3) for name, values in table.items()})


def peer(folder):
    """Without tides, and with one EOS that only ends the stars."""
    from against_peers import peer as run_peer

    eos_set, rng = prior_set(folder), np.random.default_rng(1)
    eos = np.argmin(abs(eos_set.m_tov - 2.5))
    events = mock_events(folder / "peer", DOUBLE_GAUSSIAN, 2.1, eos_set, eos, 50, rng, 4000)
    for event in events:
        with np.load(event["posterior"]) as file:
            masses = {name: file[name] for name in file if name.startswith("mass")}
        np.savez(event["posterior"], **masses)
    write_injections(folder / "peer/injections.h5", rng, size=300_000, masses=(1.0, 2.6))
    eos_set.subset(np.array([eos])).save(folder / "peer/eos.npz")
    (folder / "peer/events.json").write_text(json.dumps(events))
    own = [
        "eos_set=file",
        "eos_set.path=peer/eos.npz",
        "task.smallest_effective_size=1",
        "task.injections=peer/injections.h5",
    ]
    cost = npexp(
        folder,
        "task=constrain",
        "events=[peer/events.json]",
        "population=double_gaussian",
        *own,
        "hydra.run.dir=peer/run",
    )
    started = time.perf_counter()
    printed = run_peer("gwpopulation_dynesty.py", folder / "peer", str(eos_set.m_tov[eos]), threads=True)
    print(f"peer: npexp {cost}, ln evidence {summaries(folder / 'peer/run')[0]['ln_evidence']:.2f}")
    print(f"gwpopulation {time.perf_counter() - started:.1f} s wall, {printed}")
    ours, theirs = (pd.read_csv(folder / "peer" / name) for name in ("run/population_samples.csv", "gwpopulation.csv"))
    quantiles = [table[theirs.columns].quantile([0.05, 0.5, 0.95]) for table in (ours, theirs)]
    print(pd.concat(quantiles, keys=["npexp", "gwpopulation"]).T.round(3).to_string())
    print(
        "largest shift over the 90% width:",
        ((quantiles[0] - quantiles[1]) / np.ptp(quantiles[1], axis=0)).abs().max(axis=None),
    )


def likelihoods(folder):
    """After `peer`: both at the same points, which no sampler has a say in. They are those of another seed."""
    from against_peers import peer as run_peer

    eos, events = EOSSet.load(folder / "peer/eos.npz"), json.loads((folder / "peer/events.json").read_text())
    task = {"smallest_effective_size": 1, "injections": folder / "peer/injections.h5"}
    found = library.constrain(events, eos, population="double_gaussian", task=task, seed=1)
    (samples := found.population_samples).to_csv(points := folder / "peer/points.csv")
    theirs = json.loads(run_peer("gwpopulation_dynesty.py", folder / "peer", str(eos.m_tov[0]), points))
    catalogue, names = found.joint.catalogue, [name for name in samples if name.startswith("population.")]
    averaged = Averaged(catalogue, eos)
    ours = [averaged.ln_likelihood(catalogue.model.laws(own)) for own in samples[names].to_numpy()]
    difference = np.subtract(theirs, ours)
    print(f"likelihoods: ln L differs by a constant and a scatter of {difference.std():.3f}")
    weight = np.exp(difference - difference.mean())
    for label, own in (("another seed", np.ones(len(weight))), ("reweighted by gwpopulation", weight)):
        quantiles = np.quantile(samples[names], [0.05, 0.5, 0.95], axis=0, weights=own, method="inverted_cdf")
        print(label, pd.DataFrame(quantiles.T, names).round(3).to_string(header=False), sep="\n")


def growth(folder):
    eos_set, rng = prior_set(folder), np.random.default_rng(2)
    events = mock_events(
        folder / "growth", DOUBLE_GAUSSIAN, 2.1, eos_set, np.argmin(abs(eos_set.m_tov - 2.2)), 500, rng
    )
    for count in (50, 500):
        (folder / f"growth/{count}.json").write_text(json.dumps(events[:count]))
        as_drawn = ["eos_set.draw_more=false", "task.smallest_effective_size=1"]
        run(
            folder,
            f"growth_{count}",
            "task=constrain",
            f"events=[growth/{count}.json]",
            "population=double_gaussian",
            *as_drawn,
        )


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for part in (strain, wrong, levels, peer, likelihoods, growth):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]).absolute())
